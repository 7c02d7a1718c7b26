//! What a program is compiled for: an [`Architecture`] and a [`System`].

crate::named_enum! {
    pub enum Target {
        Linux = "x86_64-unknown-linux-gnu",
        Windows = "x86_64-pc-windows-msvc",
        X64Darwin = "x86_64-apple-darwin",
        X64Freestanding = "x86_64-unknown-none",
        Arm64Linux = "aarch64-unknown-linux-gnu",
        Arm64Darwin = "aarch64-apple-darwin",
        Arm64Freestanding = "aarch64-unknown-none",
        Wasi = "wasm32-wasip1",
    }
}

crate::named_enum! {
    pub enum Architecture {
        X64 = "x86-64",
        Arm64 = "AArch64",
        Wasm = "WebAssembly",
    }
}

/// It settles the file format, the C calling convention, and how a process starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    Linux,
    Windows,
    /// macOS. Every call of the system goes through libSystem.
    Darwin,
    /// None at all.
    Freestanding,
    Wasi,
}

impl Target {
    /// The machine that runs the toolchain, if we have a back end for it.
    pub const HOST: Option<Self> = match (cfg!(target_arch = "x86_64"), cfg!(target_arch = "aarch64")) {
        (true, _) if cfg!(target_os = "linux") => Some(Self::Linux),
        (true, _) if cfg!(target_os = "macos") => Some(Self::X64Darwin),
        (true, _) if cfg!(windows) => Some(Self::Windows),
        (_, true) if cfg!(target_os = "linux") => Some(Self::Arm64Linux),
        (_, true) if cfg!(target_os = "macos") => Some(Self::Arm64Darwin),
        _ => None,
    };

    const fn parts(self) -> (Architecture, System, Platform) {
        match self {
            Self::Linux => (Architecture::X64, System::Linux, Platform::Linux),
            Self::Windows => (Architecture::X64, System::Windows, Platform::Windows),
            Self::X64Darwin => (Architecture::X64, System::Darwin, Platform::X64Darwin),
            Self::X64Freestanding => (Architecture::X64, System::Freestanding, Platform::X64Freestanding),
            Self::Arm64Linux => (Architecture::Arm64, System::Linux, Platform::Arm64Linux),
            Self::Arm64Darwin => (Architecture::Arm64, System::Darwin, Platform::Arm64Darwin),
            Self::Arm64Freestanding => (Architecture::Arm64, System::Freestanding, Platform::Arm64Freestanding),
            Self::Wasi => (Architecture::Wasm, System::Wasi, Platform::Wasi),
        }
    }

    pub const fn architecture(self) -> Architecture {
        self.parts().0
    }

    pub const fn system(self) -> System {
        self.parts().1
    }

    pub const fn platform(self) -> Platform {
        self.parts().2
    }

    /// Whether code that has no floats may use the vector registers. A kernel may not have saved them, or turned them on.
    pub const fn lends_vectors(self) -> bool {
        !matches!(self.system(), System::Freestanding)
    }
}

crate::named_enum! {
    /// Which instructions a program may use. A name means nothing to another architecture.
    #[derive(Default)]
    pub enum Cpu {
        /// On x86-64 it has code for the next two, and asks the processor.
        #[default]
        Any = "any",
        Baseline = "x86-64",
        /// With AVX2, BMI and `popcnt`.
        Level3 = "x86-64-v3",
        /// WebAssembly with 128-bit vectors.
        Simd128 = "simd128",
    }
}

crate::named_enum! {
    /// Which implementation of `rt:os` the runtime stands on. Nothing else in the portable IR depends on the target.
    pub enum Platform {
        Linux = "linux",
        Windows = "windows",
        X64Darwin = "darwin-x86_64",
        X64Freestanding = "none-x86_64",
        Arm64Linux = "linux-aarch64",
        Arm64Darwin = "darwin-aarch64",
        Arm64Freestanding = "none-aarch64",
        Wasi = "wasi",
        /// `extern` functions that the C output's prelude or a VM supplies.
        Hosted = "hosted",
    }
}

impl Platform {
    /// `None` for [`Self::Hosted`], which serves any.
    pub fn target(self) -> Option<Target> {
        Target::ALL.iter().copied().find(|target| target.platform() == self)
    }

    pub fn is_freestanding(self) -> bool {
        matches!(self, Self::X64Freestanding | Self::Arm64Freestanding)
    }
}
