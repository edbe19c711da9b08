//! A compile from source discards the names of basic blocks. One from IR cannot, and prints them as comments.

use bstr::ByteSlice;

const COMMENT_STARTS: [&str; 3] = ["//", ";", "#"];

/// `assembly` without those comments. NVIDIA's objects hold the assembly, so this reaches their bytes.
pub fn remove(assembly: &[u8]) -> Vec<u8> {
    let mut kept = Vec::with_capacity(assembly.len());
    let mut lines = assembly.lines_with_terminator().peekable();
    while let Some(line) = lines.next() {
        let Some((label, start)) = split_name(line) else {
            kept.extend(line);
            continue;
        };
        match lines.next_if(|next| next.starts_with(b" ") && next.trim_ascii_start().starts_with_str(start)) {
            Some(next) => kept.extend([label, next.trim_ascii_start()].concat()),
            None => kept.extend([label.trim_ascii_end(), b"\n"].concat()),
        }
    }
    kept
}

/// For a label with a name after it: the text before that comment, and how the comment starts.
fn split_name(line: &[u8]) -> Option<(&[u8], &'static str)> {
    let colon = line.find(": ").filter(|_| !line[0].is_ascii_whitespace())?;
    let comment = line[colon + 1..].trim_ascii_start();
    let start = COMMENT_STARTS
        .into_iter()
        .find(|start| comment.strip_prefix(start.as_bytes()).is_some_and(|text| text.starts_with(b" %")))?;
    Some((&line[..line.len() - comment.len()], start))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_loop_comment_moves_up() {
        let named = "// %bb.0:  // %entry\n$L1:   // %body\n       // =>Loop\n\tret; // %r\n";
        assert_eq!(super::remove(named.as_bytes()), b"// %bb.0:\n$L1:   // =>Loop\n\tret; // %r\n");
    }
}
