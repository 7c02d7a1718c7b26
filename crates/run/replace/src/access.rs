//! Who may use a file, handed on to the file that replaces it.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};

use cap_std::fs::{Dir, File, Metadata};

use crate::FileMode;

/// A file that is about to be replaced.
pub struct Existing<'a> {
    pub folder: &'a Dir,
    pub name: &'a OsStr,
    pub metadata: Metadata,
}

impl Existing<'_> {
    /// A rename asks only the folder, so the file is asked here. Not even root replaces one that nobody may write.
    pub fn refuse_read_only(&self) -> io::Result<()> {
        if self.metadata.permissions().readonly() || self.is_denied() {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
        }
        Ok(())
    }
}

#[cfg(unix)]
impl Existing<'_> {
    fn is_denied(&self) -> bool {
        use rustix::fs::{Access, AtFlags, accessat};

        accessat(self.folder, self.name, Access::WRITE_OK, AtFlags::empty()) == Err(rustix::io::Errno::ACCESS)
    }

    /// Gives `draft` its permissions, and says whether this user could give it the owner and group too.
    pub fn hand_on(&self, draft: &File, mode: FileMode) -> io::Result<bool> {
        use std::os::unix::fs::fchown;

        use cap_std::fs::{MetadataExt, Permissions, PermissionsExt};

        let (old, new) = (&self.metadata, draft.metadata()?);
        let has_group = new.gid() == old.gid() || fchown(draft, None, Some(old.gid())).is_ok();
        let mut bits = old.mode() & 0o777;
        if mode == FileMode::Executable && bits & 0o111 == 0 {
            bits |= (bits & 0o444) >> 2;
        }
        if has_group {
            self.copy_access_list(draft)?;
        } else {
            // Our own group gets no more than anyone had.
            bits &= !0o070 | (bits & 0o007) << 3;
        }
        // A file system that has no permissions refuses to set them.
        if draft.metadata()?.mode() & 0o777 != bits {
            draft.set_permissions(Permissions::from_mode(bits))?;
        }
        // This comes last, since the rest needs the file to be ours.
        let has_owner = new.uid() == old.uid() || fchown(draft, Some(old.uid()), None).is_ok();
        Ok(has_owner && has_group)
    }

    /// With an access list, the mode's group bits are its mask, and would alone grant the group too much.
    #[cfg(target_os = "linux")]
    fn copy_access_list(&self, draft: &File) -> io::Result<()> {
        use rustix::fs::{Mode, OFlags, XattrFlags, fgetxattr, fremovexattr, fsetxattr, openat};

        const ATTRIBUTE: &str = "system.posix_acl_access";
        const LONGEST_ATTRIBUTE: usize = 1 << 16;
        let mut list = Vec::with_capacity(LONGEST_ATTRIBUTE);
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let old = openat(self.folder, self.name, flags, Mode::empty());
        if old.and_then(|old| fgetxattr(old, ATTRIBUTE, rustix::buffer::spare_capacity(&mut list))).is_ok() {
            return Ok(fsetxattr(draft, ATTRIBUTE, &list, XattrFlags::empty())?);
        }
        // The draft may have one from its folder.
        _ = fremovexattr(draft, ATTRIBUTE);
        Ok(())
    }

    #[cfg(not(target_os = "linux"))]
    fn copy_access_list(&self, _: &File) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(not(unix))]
impl Existing<'_> {
    fn is_denied(&self) -> bool {
        let opened = self.folder.open_with(self.name, cap_std::fs::OpenOptions::new().write(true));
        opened.is_err_and(|cause| cause.kind() == ErrorKind::PermissionDenied)
    }

    /// A new file takes its owner and access from its folder here.
    pub fn hand_on(&self, _: &File, _: FileMode) -> io::Result<bool> {
        Ok(true)
    }
}
