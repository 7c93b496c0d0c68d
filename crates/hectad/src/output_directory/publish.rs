//! Replaces the previous results with a complete new set, without modifying other files.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Mutex;
use std::{fs, io};

use hectad_stats::Table;
use hectad_tables::{write_atomically, write_table};
use rayon::prelude::*;

use super::{OutputDirectory, STAGING_DIRECTORY_NAME, STATE_DIRECTORY_NAME, lock_open_directories};
use crate::{Error, Message, Result, checksum, message};

/// The checksums that each file has had from hectad. A file with any other is the user's.
type OutputManifest = BTreeMap<String, Vec<String>>;

/// Results on their way into a directory. Several threads may write them.
pub struct StagingDirectory {
    directory: PathBuf,
    names: Mutex<Vec<String>>,
}

impl StagingDirectory {
    /// Where to write the result of this name, which may be in a subdirectory.
    pub fn reserve_path(&self, name: &str) -> Result<PathBuf> {
        let _interrupt_guard = lock_open_directories();
        (self.names.lock().expect("pushing does not panic")).push(name.to_owned());
        let path = self.directory.join(name);
        create_parent_directory(&path).map_err(Error::from_write_failure(&path))?;
        Ok(path)
    }

    pub fn write_table(&self, name: &str, table: &Table) -> Result<()> {
        Ok(write_table(Some(&self.reserve_path(name)?), table)?)
    }

    pub fn write_text(&self, name: &str, text: &str) -> Result<()> {
        let path = self.reserve_path(name)?;
        fs::write(&path, text).map_err(Error::from_write_failure(&path))
    }
}

/// A file in an output directory that hectad did not write in its present state.
pub struct UserFile {
    /// The path relative to the directory.
    pub name: String,
    pub path: PathBuf,
    pub is_edited_output: bool,
}

fn create_parent_directory(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

impl OutputDirectory {
    /// Fails if writing files of these names would destroy something of the user's.
    pub fn check_no_overwrite(&self, names: &[impl AsRef<str> + Sync]) -> Result<()> {
        let manifest = Self::read_manifest(&self.root, self.completion_file_name);
        self.check_names(names, |name| self.is_unmodified(&manifest, name))
    }

    fn check_names(
        &self,
        names: &[impl AsRef<str> + Sync],
        is_owned: impl Fn(&str) -> bool + Sync,
    ) -> Result<()> {
        let find_conflict = |name: &str| {
            let path = self.root.join(name);
            let path_exists = |path: &Path| path.symlink_metadata().is_ok();
            match path
                .parent()
                .filter(|directory| path_exists(directory) && !directory.is_dir())
            {
                Some(file) => Some(file.to_owned()),
                None => (path_exists(&path) && !is_owned(name)).then_some(path),
            }
        };
        let conflict = (names.par_iter()).find_map_first(|name| find_conflict(name.as_ref()));
        conflict.map_or(Ok(()), |path| {
            Err(Error::Input(message!("{} would be overwritten, and hectad did not write it or it has been changed since; \
                 move or delete it, or give {} another directory", path.display(), Message::option("out"))))
        })
    }

    /// Fails if the file is among the results that a new run into `root` would replace.
    pub fn check_input_is_not_output(
        root: &Path,
        completion_file_name: &str,
        input: &Path,
    ) -> Result<()> {
        let canonical_input = input.canonicalize().ok();
        let is_input = |name: &String| {
            canonical_input.is_some() && root.join(name).canonicalize().ok() == canonical_input
        };
        if Self::read_manifest(root, completion_file_name)
            .keys()
            .any(is_input)
        {
            return Err(Error::Input(message!(
                "{} is an input, and one of the results that this run would replace; copy it \
                 elsewhere, or give {} another directory",
                input.display(),
                Message::option("out")
            )));
        }
        Ok(())
    }

    /// Calls `write_outputs` on a staging directory, then renames its files into the output directory. The
    /// previous results are unchanged until it succeeds.
    pub fn publish(
        &self,
        write_outputs: impl FnOnce(&StagingDirectory) -> Result<()>,
    ) -> Result<()> {
        let staging = StagingDirectory {
            directory: self.state_directory().join(STAGING_DIRECTORY_NAME),
            names: Mutex::default(),
        };
        fs::remove_dir_all(&staging.directory).ok();
        write_outputs(&staging).map_err(|error| match error {
            // Staging paths mean nothing to the user, so the error omits them.
            Error::Write { source, .. } => Error::from_write_failure(&self.root)(source),
            other => other,
        })?;
        let names = staging.names.into_inner().expect("pushing does not panic");
        self.replace(&staging.directory, names)
    }

    fn replace(&self, staging: &Path, mut names: Vec<String>) -> Result<()> {
        names.sort_by_key(|name| (name == self.completion_file_name, name.clone()));
        let mut combined_manifest = Self::read_manifest(&self.root, self.completion_file_name);
        let mut previous_names: Vec<String> = (combined_manifest.par_iter().map(|(name, _)| name))
            .filter(|name| self.is_unmodified(&combined_manifest, name))
            .cloned()
            .collect();
        self.check_names(&names, |name| {
            previous_names
                .binary_search_by(|previous_name| previous_name.as_str().cmp(name))
                .is_ok()
        })?;
        let hash_staged_file = |name: &String| {
            Ok((
                name.clone(),
                vec![checksum::hash_file(&staging.join(name))?],
            ))
        };
        let new_manifest: io::Result<OutputManifest> =
            names.par_iter().map(hash_staged_file).collect();
        let new_manifest = new_manifest.map_err(Error::from_write_failure(&self.root))?;
        for (name, checksums) in &new_manifest {
            combined_manifest
                .entry(name.clone())
                .or_default()
                .extend_from_slice(checksums);
        }

        // Every step that needs disk space or permission precedes the first removal of an old result.
        let _interrupt_guard = lock_open_directories();
        for directory in names.chunk_by(|a, b| Path::new(a).parent() == Path::new(b).parent()) {
            let (staged_path, final_path) =
                (staging.join(&directory[0]), self.root.join(&directory[0]));
            let probe_path = final_path.with_file_name(".hectad-trial");
            (create_parent_directory(&final_path)
                .and_then(|()| fs::rename(&staged_path, &probe_path)))
            .and_then(|()| fs::rename(&probe_path, &staged_path))
            .map_err(Error::from_write_failure(&final_path))?;
        }
        // If the process is killed after this, the next run finds both sets of files in the manifest.
        self.write_manifest(&combined_manifest)?;
        previous_names.sort_by_key(|name| name != self.completion_file_name);
        for path in previous_names.iter().map(|name| self.root.join(name)) {
            fs::remove_file(&path).map_err(Error::from_write_failure(&path))?;
        }
        for name in &names {
            let path = self.root.join(name);
            fs::rename(staging.join(name), &path).map_err(Error::from_write_failure(&path))?;
        }
        // The results are complete, so the combined manifest is still valid if this fails.
        self.write_manifest(&new_manifest).ok();
        Ok(())
    }

    /// The files in this directory, in `figures/` and in `maps/` that a new run will not remove.
    pub fn list_user_files(&self) -> Vec<UserFile> {
        let manifest = Self::read_manifest(&self.root, self.completion_file_name);
        let mut files = Vec::new();
        for prefix in ["", "figures/", "maps/"] {
            for entry in fs::read_dir(self.root.join(prefix))
                .into_iter()
                .flatten()
                .flatten()
            {
                let name = format!("{prefix}{}", entry.file_name().display());
                let is_edited_output = manifest.contains_key(&name);
                files.push(UserFile {
                    name,
                    path: entry.path(),
                    is_edited_output,
                });
            }
        }
        files.retain(|file| file.path.is_file() && !self.is_unmodified(&manifest, &file.name));
        files.sort_by(|a, b| a.name.cmp(&b.name));
        files
    }

    /// Whether hectad wrote the file `name` in `root` and it has been changed since.
    pub fn is_edited_output(root: &Path, completion_file_name: &str, name: &str) -> bool {
        Self::read_manifest(root, completion_file_name)
            .get(name)
            .is_some_and(|checksums| {
                checksum::hash_file(&root.join(name))
                    .is_ok_and(|actual_checksum| !checksums.contains(&actual_checksum))
            })
    }

    fn is_unmodified(&self, manifest: &OutputManifest, name: &str) -> bool {
        manifest.get(name).is_some_and(|checksums| {
            checksum::hash_file(&self.root.join(name))
                .is_ok_and(|actual_checksum| checksums.contains(&actual_checksum))
        })
    }

    fn read_manifest(root: &Path, completion_file_name: &str) -> OutputManifest {
        let json = fs::read(get_manifest_path(root, completion_file_name)).unwrap_or_default();
        let mut manifest: OutputManifest = serde_json::from_slice(&json).unwrap_or_default();
        // The manifest is untrusted, and it determines which files may be deleted.
        let is_inside = |name: &str| {
            (Path::new(name).components())
                .all(|component| matches!(component, Component::Normal(_)))
        };
        manifest.retain(|name, _| is_inside(name));
        manifest
    }

    fn write_manifest(&self, manifest: &OutputManifest) -> Result<()> {
        Ok(write_atomically(
            &get_manifest_path(&self.root, self.completion_file_name),
            |file| Ok(serde_json::to_writer(file, manifest)?),
        )?)
    }
}

fn get_manifest_path(root: &Path, completion_file_name: &str) -> PathBuf {
    root.join(STATE_DIRECTORY_NAME)
        .join(format!("written-with-{completion_file_name}"))
}
