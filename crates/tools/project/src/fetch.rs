//! Brings a package's files from where it is published. Nothing of the package is run.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use flate2::read::GzDecoder;
use indicatif::{ProgressBar, ProgressStyle};

use crate::archive::{self, unpack};
use crate::{MANIFEST, store};

/// A local path, in any of these, counts from the folder of the manifest that names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Path(String),
    /// With no revision, the default branch.
    Git {
        url: String,
        revision: Option<String>,
    },
    /// A `.tar.gz`.
    Archive(String),
}

impl Origin {
    /// From the word that `cerune fetch` is given.
    pub fn parse(word: &str) -> Self {
        let (address, revision) =
            word.rsplit_once('#').map_or((word, None), |(address, revision)| (address, Some(revision.to_owned())));
        let file = address.split('?').next().unwrap_or(address);
        if file.ends_with(".tar.gz") || file.ends_with(".tgz") {
            Self::Archive(word.to_owned())
        } else if address.starts_with("git+") || address.ends_with(".git") || is_remote(address) {
            Self::Git { url: address.trim_start_matches("git+").to_owned(), revision }
        } else {
            Self::Path(word.to_owned())
        }
    }

    pub fn address(&self) -> &str {
        let (Self::Path(address) | Self::Git { url: address, .. } | Self::Archive(address)) = self;
        address
    }

    /// The same place, for a manifest in `to` where it was given in `from`.
    pub fn seen_from(mut self, from: &Path, to: &Path) -> Self {
        let (Self::Path(address) | Self::Git { url: address, .. } | Self::Archive(address)) = &mut self;
        if !is_remote(address) && Path::new(address).is_relative() && from != to {
            *address = cerune_driver::relative_path(&from.join(&*address), to);
        }
        self
    }

    /// Puts the files in the new folder `destination`, and gives an origin that will always mean them.
    pub(crate) fn fetch(&self, base: &Path, destination: &Path) -> io::Result<Self> {
        std::fs::create_dir(destination)?;
        match self {
            Self::Path(path) => copy_folder(&base.join(path), destination)?,
            Self::Archive(url) => {
                unpack(GzDecoder::new(open_archive(url, base)?), destination)?;
                lift_lone_folder(destination)?;
            }
            Self::Git { url, revision } => {
                let commit = export_commit(url, revision.as_deref(), base, destination)?;
                return Ok(Self::Git { url: url.clone(), revision: Some(commit) });
            }
        }
        Ok(self.clone())
    }
}

fn is_remote(address: &str) -> bool {
    address.contains("://") || address.split_once(':').is_some_and(|(host, _)| host.contains('@'))
}

fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    for name in store::files(from)? {
        io::copy(&mut File::open(from.join(&name))?, &mut archive::create(&to.join(&name))?)?;
    }
    Ok(())
}

fn open_archive(url: &str, base: &Path) -> io::Result<Box<dyn Read>> {
    if let Some(path) = url.strip_prefix("file://").or((!is_remote(url)).then_some(url)) {
        return Ok(Box::new(File::open(base.join(path))?));
    }
    let patience = Some(Duration::from_secs(30));
    let config = ureq::Agent::config_builder()
        .timeout_connect(patience)
        .timeout_recv_response(patience)
        .timeout_recv_body(Some(Duration::from_secs(1800)));
    #[cfg(feature = "https")]
    #[allow(deprecated, reason = "the other provider takes minutes to build, and what we fetch is public and pinned")]
    let config = config.tls_config(
        ureq::tls::TlsConfig::builder()
            .root_certs(ureq::tls::RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into())
            .build(),
    );
    let body = config.build().new_agent().get(url).call().map_err(ureq::Error::into_io)?.into_body();
    let style =
        ProgressStyle::with_template("{bar:40} {bytes}/{total_bytes} {bytes_per_sec}").expect("the template is valid");
    let bar = body.content_length().map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style);
    Ok(Box::new(bar.wrap_read(body.into_reader().take(archive::MAX_BYTES))))
}

/// Most archives wrap everything in one folder, named for the release.
fn lift_lone_folder(folder: &Path) -> io::Result<()> {
    let entries = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    if let [only] = &entries[..]
        && only.is_dir()
        && (only.join(MANIFEST).is_file() || !only.ends_with("src"))
    {
        let wrapper = folder.with_extension("wrapper");
        std::fs::rename(folder, &wrapper)?;
        std::fs::rename(wrapper.join(only.file_name().unwrap_or_default()), folder)?;
    }
    Ok(())
}

/// Goes by way of `git archive` from a bare repository: there is no checkout, so no hook or submodule comes into play.
fn export_commit(url: &str, revision: Option<&str>, base: &Path, destination: &Path) -> io::Result<String> {
    let repository = destination.with_extension("git");
    let git = |words: &[&str]| {
        let mut command = Command::new("git");
        command.current_dir(base).env("GIT_DIR", &repository).env("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh");
        command
            .env_remove("GIT_WORK_TREE")
            .args(["-c", "core.autocrlf=false", "-c", "core.eol=lf"])
            .args(words)
            .stdin(Stdio::null());
        command
    };
    let output = |command: &mut Command| {
        let done =
            command.output().map_err(|cause| io::Error::new(cause.kind(), format!("`git` did not start: {cause}")))?;
        let said = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
        if done.status.success() {
            Ok(said(&done.stdout))
        } else {
            Err(io::Error::other(format!("git failed: {}", said(&done.stderr))))
        }
    };
    let fetch = |words: &[&str]| {
        let mut command = git(&[&["fetch", "--no-tags"], words].concat());
        output(if io::stderr().is_terminal() { command.stderr(Stdio::inherit()) } else { &mut command })
    };

    output(&mut git(&["init", "--quiet", "--bare", "--template="]))?;
    let wanted = revision.unwrap_or("HEAD");
    // Not every server gives one commit by its number, or without its history.
    let found = fetch(&["--depth=1", "--", url, wanted]).map(|_| "FETCH_HEAD");
    let found = found.or_else(|_| {
        fetch(&["--", url, "+HEAD:refs/heads/fetched", "+refs/*:refs/*"]).map(|_| revision.unwrap_or("fetched"))
    })?;
    let commit = output(&mut git(&["rev-parse", "--verify", "--end-of-options", &format!("{found}^{{commit}}")]))
        .map_err(|_| io::Error::other(format!("the repository has no revision `{wanted}`")))?;

    let mut export = git(&["archive", "--format=tar", &commit]).stdout(Stdio::piped()).spawn()?;
    let mut stream = export.stdout.take().expect("it is piped");
    let unpacked = unpack(&mut stream, destination).and_then(|()| io::copy(&mut stream, &mut io::sink()));
    drop(stream);
    let status = export.wait()?;
    unpacked?;
    if status.success() { Ok(commit) } else { Err(io::Error::other("`git archive` failed")) }
}
