//! Where the bytes of a file that a job names really are, given its `-ivfsoverlay`s.

use std::path::{Path, PathBuf};
use std::{fs, path};

use path_clean::PathClean;
use yaml_rust2::{Yaml, YamlLoader};

/// Each is a virtual file or folder and what it stands for. The first that fits counts.
#[derive(Default)]
pub struct VirtualFiles(Vec<(PathBuf, PathBuf)>);

impl VirtualFiles {
    /// An overlay that cannot be read is clang's to report.
    pub fn read(overlays: impl Iterator<Item = PathBuf>) -> VirtualFiles {
        let mut files = VirtualFiles::default();
        for overlay in Vec::from_iter(overlays).iter().rev() {
            let documents =
                fs::read_to_string(overlay).ok().and_then(|text| YamlLoader::load_from_str(&text).ok());
            let Some(document) = documents.and_then(|documents| documents.into_iter().next()) else {
                continue;
            };
            let own_folder_if = |applies: bool| overlay.parent().filter(|_| applies).unwrap_or(Path::new(""));
            let is_relative = &document["overlay-relative"];
            let real_root =
                own_folder_if(is_relative.as_bool() == Some(true) || is_relative.as_str() == Some("true"));
            files.add(
                &document["roots"],
                own_folder_if(document["root-relative"].as_str() == Some("overlay-dir")),
                real_root,
            );
        }
        files
    }

    fn add(&mut self, entries: &Yaml, folder: &Path, real_root: &Path) {
        for entry in entries.as_vec().into_iter().flatten() {
            let name = folder.join(entry["name"].as_str().unwrap_or_default());
            self.add(&entry["contents"], &name, real_root);
            if let Some(real) = entry["external-contents"].as_str() {
                let real = if real_root.is_empty() {
                    real.into()
                } else {
                    real_root.join(real.trim_start_matches('/'))
                };
                self.0.push((canonical(&name), real));
            }
        }
    }

    pub fn resolve(&self, path: PathBuf) -> PathBuf {
        let mut mapped = self.0.iter().filter_map(|(name, real)| {
            Some(
                real.components()
                    .chain(canonical(&path).strip_prefix(name).ok()?.components())
                    .collect::<PathBuf>(),
            )
        });
        mapped.find(|real| real.exists()).unwrap_or(path)
    }
}

/// As clang compares virtual names: by their text, whatever links they pass through.
fn canonical(path: &Path) -> PathBuf {
    path::absolute(path).unwrap_or_default().clean()
}
