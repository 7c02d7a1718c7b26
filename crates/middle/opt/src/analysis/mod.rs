//! What passes find out about a program. Nothing here changes it, but for giving loops their usual shape.

mod addresses;
pub(crate) mod alias;
pub(crate) mod calls;
pub(crate) mod loops;
pub(crate) mod union_find;
