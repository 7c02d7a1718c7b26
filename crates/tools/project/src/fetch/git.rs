//! Exports a commit and its submodules, by way of `git archive` from bare repositories.
//!
//! Invariant: the files are those of a checkout with LF line ends, and depend on the commit alone. Its own
//! `.gitattributes` may convert text, but no attribute of the user's or the system's, no filter and no `export-` rule
//! applies. There is no work tree, so no hook runs.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::archive::{self, Dialect};
use super::tree::{Tree, refuse};
use super::{Reading, is_https, local_path, patience};

/// Each is a fetch, and submodules that hold submodules can multiply them.
const MAX_SUBMODULES: usize = 256;
const SHA1_DIGITS: usize = 40;
const SHA256_DIGITS: usize = 64;

/// What a hook, or a shell within another repository, may have set.
const INHERITED: [&str; 6] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// Git reads an empty `GIT_ASKPASS` as none. OpenSSH has no such switch, so it gets a program that always declines.
const NO_PROMPTS: [(&str, &str); 5] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
];

static MAY_PROMPT: AtomicBool = AtomicBool::new(true);

/// From now on a fetch that needs a password fails, where it would have asked. For a process that nobody attends.
pub fn forbid_prompts() {
    MAY_PROMPT.store(false, Ordering::Relaxed);
}

/// One fetched commit.
pub struct Repository {
    folder: PathBuf,
    /// A URL, or an absolute path.
    address: PathBuf,
    patience: Duration,
    pub commit: String,
}

struct Submodule {
    path: PathBuf,
    url: String,
    commit: String,
}

impl Repository {
    /// Makes the repository `folder`. A local `url` counts from `base`.
    pub fn fetch(url: &str, revision: Option<&str>, base: &Path, folder: PathBuf) -> io::Result<Self> {
        let address = local_path(url, base).unwrap_or_else(|| url.into());
        let mut repository = Self { folder, address, patience: patience()?, commit: String::new() };
        let wanted = revision.unwrap_or("HEAD");
        let format = format!("--object-format={}", repository.object_format(wanted)?);
        output(&mut repository.git(&["init", "--quiet", "--bare", "--template=", &format]))?;

        // Not every server gives one commit by its number, or without its history.
        let found = if repository.download(&["--depth=1"], &[wanted]).is_ok() {
            "FETCH_HEAD"
        } else {
            repository.download(&[], &["+HEAD:refs/heads/fetched", "+refs/*:refs/*"])?;
            revision.unwrap_or("fetched")
        };
        let commit =
            output(&mut repository.git(&["rev-parse", "--verify", "--end-of-options", &format!("{found}^{{commit}}")]))
                .map_err(|_| io::Error::other(format!("the repository has no revision `{wanted}`")))?;
        repository.commit = commit.trim().to_owned();
        Ok(repository)
    }

    pub fn export(&self, destination: &Path, reading: Reading) -> io::Result<()> {
        let mut tree = Tree::new(destination);
        match reading {
            Reading::Whole => self.export_with_submodules(Path::new(""), &mut tree, &mut 0)?,
            Reading::FirstRelease => self.archive(Path::new(""), &mut tree, reading)?,
        }
        tree.finish()
    }

    fn git(&self, words: &[&str]) -> Command {
        let mut command = Command::new("git");
        for variable in INHERITED {
            command.env_remove(variable);
        }
        if !MAY_PROMPT.load(Ordering::Relaxed) {
            command.envs(NO_PROMPTS);
        }
        command.env("GIT_DIR", &self.folder).env("GIT_NO_REPLACE_OBJECTS", "1");
        // Redirects are held to this list too.
        let is_secure = is_https(&self.address.to_string_lossy());
        command.env("GIT_ALLOW_PROTOCOL", if is_secure { "file:https:ssh" } else { "file:git:http:https:ssh" });
        command
            .env("GIT_HTTP_LOW_SPEED_LIMIT", "1")
            .env("GIT_HTTP_LOW_SPEED_TIME", self.patience.as_secs().to_string());
        command.args(["-c", "core.autocrlf=false", "-c", "core.eol=lf"]).args(words).stdin(Stdio::null());
        command
    }

    /// A repository can fetch only from one that names its objects by the same hash function.
    fn object_format(&self, revision: &str) -> io::Result<&'static str> {
        let digits = |text: &str| text.bytes().take_while(u8::is_ascii_hexdigit).count();
        let mut length = digits(revision);
        if length != revision.len() || ![SHA1_DIGITS, SHA256_DIGITS].contains(&length) {
            length = digits(&output(self.git(&["ls-remote", "--"]).arg(&self.address).args(["HEAD", revision]))?);
        }
        Ok(if length == SHA256_DIGITS { "sha256" } else { "sha1" })
    }

    fn download(&self, flags: &[&str], refspecs: &[&str]) -> io::Result<()> {
        let mut command = self.git(&["fetch", "--no-tags"]);
        command.args(flags).arg("--").arg(&self.address).args(refspecs);
        if io::stderr().is_terminal() {
            command.stderr(Stdio::inherit());
        }
        output(&mut command).map(drop)
    }

    fn export_with_submodules(&self, folder: &Path, tree: &mut Tree, count: &mut usize) -> io::Result<()> {
        self.archive(folder, tree, Reading::Whole)?;
        for Submodule { path, url, commit } in self.submodules()? {
            *count += 1;
            if *count > MAX_SUBMODULES {
                return refuse(format!("a package may have at most {MAX_SUBMODULES} submodules"));
            }
            let inner_folder = archive::below(folder, &path)?;
            let store = self.folder.with_file_name(format!("submodule-{count}.git"));
            self.submodule_url(&url)
                .and_then(|url| Self::fetch(&url, Some(&commit), &self.address, store))
                .and_then(|inner| inner.export_with_submodules(&inner_folder, tree, count))
                .map_err(|cause| io::Error::other(format!("submodule `{}`: {cause}", path.display())))?;
        }
        Ok(())
    }

    fn archive(&self, folder: &Path, tree: &mut Tree, reading: Reading) -> io::Result<()> {
        let mut command = self.git(&[]);
        // These outrank the commit's own attributes.
        let overrides = self.folder.join("info/attributes");
        fs::create_dir_all(self.folder.join("info"))?;
        if reading == Reading::Whole {
            fs::write(overrides, "* -export-ignore -export-subst -filter\n")?;
            command.args(["-c", "core.attributesFile="]).env("GIT_ATTR_NOSYSTEM", "1");
            command.env("GIT_ATTR_SOURCE", &self.commit);
        } else {
            fs::write(overrides, "")?;
        }
        let mut export = command.args(["archive", "--format=tar", &self.commit]).stdout(Stdio::piped()).spawn()?;
        let mut stream = export.stdout.take().expect("it is piped");
        let unpacked = archive::unpack(&mut stream, folder, tree, Dialect::Plain)
            .and_then(|()| io::copy(&mut stream, &mut io::sink()));
        drop(stream);
        let status = export.wait()?;
        unpacked?;
        if status.success() { Ok(()) } else { Err(io::Error::other("`git archive` failed")) }
    }

    /// Those that `git clone --recurse-submodules` would fill.
    fn submodules(&self) -> io::Result<Vec<Submodule>> {
        let listing = output(&mut self.git(&["ls-tree", "-r", "-z", "--full-tree", &self.commit]))?;
        let entries = || listing.split('\0').filter_map(|entry| entry.split_once('\t'));
        let commits: Vec<_> =
            entries().filter_map(|(object, path)| Some((path, object.strip_prefix("160000 commit ")?))).collect();
        if commits.is_empty() || entries().all(|(_, path)| path != ".gitmodules") {
            return Ok(Vec::new());
        }
        let blob = format!("--blob={}:.gitmodules", self.commit);
        let config = output(&mut self.git(&["config", "--no-includes", &blob, "--list", "-z"]))?;
        let settings: cerune_base::Map<_, _> = config.split('\0').filter_map(|row| row.split_once('\n')).collect();
        let sections: cerune_base::Map<_, _> =
            settings.iter().filter_map(|(key, &path)| Some((path, key.strip_suffix(".path")?))).collect();
        let submodule = |(path, commit): (&str, &str)| {
            let setting = |key| settings.get(format!("{}.{key}", sections.get(path)?).as_str()).copied();
            let url = setting("url").filter(|_| setting("update") != Some("none"))?;
            Some(Submodule { path: path.into(), url: url.to_owned(), commit: commit.to_owned() })
        };
        Ok(commits.into_iter().filter_map(submodule).collect())
    }

    /// A repository from elsewhere may not have us read one on this machine.
    fn submodule_url(&self, written: &str) -> io::Result<String> {
        let is_local = |url: &str| local_path(url, Path::new("")).is_some();
        let own = self.address.to_string_lossy();
        let is_relative = written.starts_with("./") || written.starts_with("../");
        let url = if is_relative && !is_local(&own) { join_url(&own, written) } else { written.to_owned() };
        if is_local(&url) && !is_local(&own) {
            return refuse(format!("its address `{written}` is on this machine"));
        }
        Ok(url)
    }
}

/// Each `../` drops one part of `base`, which may also be `user@host:path`.
fn join_url(base: &str, mut relative: &str) -> String {
    let mut url = format!("{}/", base.trim_end_matches('/'));
    loop {
        if let Some(rest) = relative.strip_prefix("./") {
            relative = rest;
        } else if let Some(rest) = relative.strip_prefix("../") {
            relative = rest;
            url.pop();
            url.truncate(url.rfind(['/', ':']).map_or(0, |separator| separator + 1));
        } else {
            return url + relative;
        }
    }
}

fn output(command: &mut Command) -> io::Result<String> {
    let done =
        command.output().map_err(|cause| io::Error::new(cause.kind(), format!("`git` did not start: {cause}")))?;
    if done.status.success() {
        Ok(String::from_utf8_lossy(&done.stdout).into_owned())
    } else {
        Err(io::Error::other(format!("git failed: {}", String::from_utf8_lossy(&done.stderr).trim())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_submodule_of_a_remote_repository_stays_remote() {
        let url_within = |address: &str, written| {
            let (folder, commit) = Default::default();
            Repository { folder, commit, address: address.into(), patience: Duration::ZERO }.submodule_url(written).ok()
        };
        assert_eq!(url_within("https://example.com/a/b.git/", "../c.git").unwrap(), "https://example.com/a/c.git");
        assert_eq!(url_within("https://example.com/a", "./c").unwrap(), "https://example.com/a/c");
        assert_eq!(url_within("git@example.com:a/b", "../../c/d").unwrap(), "git@example.com:c/d");
        for local in ["/home/other", "file:///home/other", "other", "../../../../../home/other"] {
            assert_eq!(url_within("https://example.com/a", local), None, "{local}");
        }
    }
}
