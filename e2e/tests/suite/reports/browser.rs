//! The HTML page in Chromium, driven through its DevTools pipe with clicks and keys.

use std::io::{BufRead, BufReader, PipeReader, PipeWriter, Write};

use atomicc_e2e::sandbox::Sandbox;
use serde_json::{Value, json};

use super::write_source;
use crate::{Suite, only};

pub fn register(suite: &mut Suite) {
    suite.add("reports::page", only(&[19]), page);
}

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --window-size=1400,1200 --remote-debugging-pipe";

struct Browser {
    process: duct::Handle,
    commands: PipeWriter,
    replies: BufReader<PipeReader>,
    session: Value,
    document: Value,
    /// What came between the replies.
    events: Vec<Value>,
}

impl Browser {
    fn open(sandbox: &Sandbox, file: &str) -> Browser {
        let [(input, commands), (replies, output)] = [(); 2].map(|()| std::io::pipe().unwrap());
        // Chromium's sandbox does not work for root.
        let script = format!(
            "[ $(id -u) = 0 ] && as_root=--no-sandbox
             HOME=$PWD exec timeout 120 chromium {FLAGS} $as_root --user-data-dir=profile about:blank 3<&0 4>&1 >/dev/null 2>&1"
        );
        let process =
            sandbox.shell(&script).stdin_file(input).stdout_file(output).unchecked().start().unwrap();
        let (session, document) = (Value::Null, Value::Null);
        let mut browser = Browser {
            process,
            commands,
            replies: BufReader::new(replies),
            session,
            document,
            events: Vec::new(),
        };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        browser.session =
            browser.call("Target.attachToTarget", json!({ "targetId": target["targetId"], "flatten": true }))
                ["sessionId"]
                .take();
        browser.call("Page.enable", json!({}));
        browser.call("Network.enable", json!({}));
        browser.events.clear();
        browser.call("Page.navigate", json!({ "url": format!("file://{}", sandbox.path(file).display()) }));
        while browser.count("Page.loadEventFired") == 0 {
            let event = browser.receive();
            browser.events.push(event);
        }
        browser.document = browser.call("DOM.getDocument", json!({}))["root"]["nodeId"].take();
        browser
    }

    fn receive(&mut self) -> Value {
        let mut message = Vec::new();
        self.replies.read_until(0, &mut message).unwrap();
        serde_json::from_slice(message.strip_suffix(b"\0").expect("chromium is installed, and answers"))
            .unwrap()
    }

    /// `Null` if the command fails.
    fn call(&mut self, method: &str, parameters: Value) -> Value {
        let mut command = json!({ "id": 1, "method": method, "params": parameters });
        if !self.session.is_null() {
            command["sessionId"] = self.session.clone();
        }
        write!(self.commands, "{command}\0").unwrap();
        loop {
            match self.receive() {
                mut reply if reply["id"] == 1 => return reply["result"].take(),
                event => self.events.push(event),
            }
        }
    }

    fn count(&self, event: &str) -> usize {
        self.events.iter().filter(|found| found["method"] == event).count()
    }

    fn nodes(&mut self, selector: &str) -> Vec<Value> {
        let found =
            self.call("DOM.querySelectorAll", json!({ "nodeId": self.document, "selector": selector }));
        found["nodeIds"].as_array().unwrap().clone()
    }

    /// The text and the top left corner of each such element that is shown.
    fn shown(&mut self, selector: &str) -> Vec<(String, [f64; 2])> {
        let nodes = self.nodes(selector);
        let describe = |node| {
            let model = self.call("DOM.getBoxModel", json!({ "nodeId": node }));
            let corner = [model["model"]["border"][0].as_f64()?, model["model"]["border"][1].as_f64()?];
            let described = self.call("DOM.describeNode", json!({ "nodeId": node, "depth": 1 }));
            Some((
                described["node"]["children"][0]["nodeValue"].as_str().unwrap_or_default().to_owned(),
                corner,
            ))
        };
        nodes.into_iter().filter_map(describe).collect()
    }

    fn texts(&mut self, selector: &str) -> Vec<String> {
        self.shown(selector).into_iter().map(|(text, _)| text).collect()
    }

    fn click(&mut self, selector: &str) {
        let [x, y] = self.shown(selector)[0].1.map(|edge| edge + 5.0);
        for kind in ["mousePressed", "mouseReleased"] {
            self.call(
                "Input.dispatchMouseEvent",
                json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1 }),
            );
        }
    }

    fn press_down_in(&mut self, selector: &str) {
        let node = self.nodes(selector).remove(0);
        self.call("DOM.focus", json!({ "nodeId": node }));
        self.call(
            "Input.dispatchKeyEvent",
            json!({ "type": "rawKeyDown", "key": "ArrowDown", "windowsVirtualKeyCode": 40 }),
        );
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        _ = write!(self.commands, "{}\0", json!({ "id": 1, "method": "Browser.close" }));
        _ = self.process.wait();
    }
}

const MARKUP: &str =
    r#"atomicAdd(p, 1.f); // </code></pre><script>alert(1)</script><img src="x.png"> &amp; {{ a }}"#;

fn page(sandbox: &Sandbox) {
    write_source(sandbox, "<i>.hip", &format!("KERNEL a(float *p) {{\n{MARKUP}\n}}\n"));
    write_source(
        sandbox,
        "b.hip",
        "KERNEL b(float *p, int *q) {\n  for (; *q; ++q) atomicAdd(p + *q, 1.f);\n  atomicAdd(q, 1);\n}\n",
    );
    sandbox
        .atomicxx("%bare --offload-arch=gfx90a --offload-arch=gfx942 -O2 -S -fatomic-report=r <i>.hip b.hip")
        .clean();
    // Of a file that has changed, the page shows the line that was compiled.
    sandbox
        .write("b.hip", "\n\n\n\n\n")
        .write("page.html", sandbox.atomicxx("report r --format html").clean());
    let mut browser = Browser::open(sandbox, "page.html");

    let places = |browser: &mut Browser| browser.texts("tbody th b");
    assert_eq!(places(&mut browser), ["b.hip:3", "<i>.hip:3", "b.hip:4"]);
    assert_eq!(
        browser.texts("code.here"),
        ["for (; *q; ++q) atomicAdd(p + *q, 1.f);", MARKUP, "atomicAdd(q, 1);"]
    );
    assert_eq!(browser.texts("tr:nth-child(2) code")[1], "KERNEL a(float *p) {");
    assert_eq!((browser.nodes("script, img, i").len(), browser.count("Network.requestWillBeSent")), (0, 1));

    assert_eq!(browser.texts("thead th"), ["Source", "gfx90a", "gfx942"]);
    let [(left, at), (right, beside)] = &browser.shown("tr:first-child td .badge")[..] else {
        panic!("one for each")
    };
    assert!(left == "CAS loop" && right == "native" && at[0] < beside[0] && at[1] == beside[1]);

    browser.click("#only-avoidable-cas-loop");
    assert_eq!(places(&mut browser), ["b.hip:3", "<i>.hip:3"]);
    browser.click("#only-in-loop");
    assert_eq!(places(&mut browser), ["b.hip:3"]);
    browser.click("#only-in-loop");
    browser.click("#all");
    browser.press_down_in("select");
    assert_eq!(places(&mut browser), ["<i>.hip:3"]);
}
