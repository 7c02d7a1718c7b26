//! Downloads one file by HTTP or HTTPS.

use std::env;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use indicatif::{ProgressBar, ProgressStyle};

use super::tree::{MAX_BYTES, too_large};
use super::{is_https, patience};

/// In the order in which `ureq` reads them.
const PROXY_VARIABLES: [&str; 6] = ["ALL_PROXY", "all_proxy", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];

pub fn download(url: &str, destination: &Path) -> io::Result<()> {
    check_proxy()?;
    let patience = Some(patience()?);
    let config = ureq::Agent::config_builder()
        .https_only(is_https(url))
        .timeout_resolve(patience)
        .timeout_connect(patience)
        .timeout_per_read(patience)
        .timeout_per_write(patience);
    #[cfg(feature = "https")]
    #[allow(deprecated, reason = "the other provider takes minutes to build, and what we fetch is public and pinned")]
    let config = config.tls_config(
        ureq::tls::TlsConfig::builder()
            .root_certs(ureq::tls::RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into())
            .build(),
    );
    let body = config.build().new_agent().get(url).call().map_err(explain)?.into_body();
    let style =
        ProgressStyle::with_template("{bar:40} {bytes}/{total_bytes} {bytes_per_sec}").expect("the template is valid");
    let bar = body.content_length().map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style);
    let mut body = bar.wrap_read(body.into_reader().take(MAX_BYTES + 1));
    let size = io::copy(&mut body, &mut File::create(destination)?).map_err(|cause| explain(cause.into()))?;
    if size > MAX_BYTES { too_large() } else { Ok(()) }
}

/// `ureq` passes over a proxy that it cannot parse, and would connect directly.
fn check_proxy() -> io::Result<()> {
    let setting = |name| Some((name, env::var_os(name).filter(|value| !value.is_empty())?));
    match PROXY_VARIABLES.into_iter().find_map(setting) {
        // The value is not shown, since it may hold a password.
        Some((name, value)) if value.to_str().is_none_or(|value| ureq::Proxy::new(value).is_err()) => {
            Err(io::Error::other(format!("{name} is not the address of an HTTP, HTTPS or SOCKS proxy")))
        }
        _ => Ok(()),
    }
}

fn explain(error: ureq::Error) -> io::Error {
    match error {
        ureq::Error::RequireHttpsOnly(_) => io::Error::other("it redirects to an address that is not `https`"),
        ureq::Error::Timeout(_) => {
            io::Error::other("timed out waiting for the server; CERUNE_FETCH_TIMEOUT sets the seconds to wait")
        }
        other => other.into_io(),
    }
}
