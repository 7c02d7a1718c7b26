//! What a program is compiled for.

crate::named_enum! {
    pub enum Target {
        Linux = "x86_64-unknown-linux-gnu",
        Windows = "x86_64-pc-windows-msvc",
        Wasi = "wasm32-wasip1",
    }
}

impl Target {
    /// The machine that runs the toolchain, if we have a back end for it.
    pub const HOST: Option<Self> = match (cfg!(target_arch = "x86_64"), cfg!(target_os = "linux"), cfg!(windows)) {
        (true, true, _) => Some(Self::Linux),
        (true, _, true) => Some(Self::Windows),
        _ => None,
    };

    pub const fn platform(self) -> Platform {
        match self {
            Self::Linux => Platform::Linux,
            Self::Windows => Platform::Windows,
            Self::Wasi => Platform::Wasi,
        }
    }
}

crate::named_enum! {
    /// Which implementation of `rt:os` the runtime stands on. Nothing else in the portable IR depends on the target.
    pub enum Platform {
        Linux = "linux",
        Windows = "windows",
        Wasi = "wasi",
        /// `extern` functions that the C output's prelude or a VM supplies.
        Hosted = "hosted",
    }
}
