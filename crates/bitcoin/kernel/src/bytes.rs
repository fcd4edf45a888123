//! Bytes that a view borrows from its parent handle, and that a copy owns.

use std::borrow::Cow;
use std::ops::Deref;

pub struct Bytes(Cow<'static, [u8]>);

impl Bytes {
    pub fn copy_of(bytes: &[u8]) -> Self {
        Self(Cow::Owned(bytes.to_vec()))
    }

    /// # Safety
    /// `bytes` stay where they are for as long as the result is read.
    pub unsafe fn view_of(bytes: &[u8]) -> Self {
        // SAFETY: by this function's contract; `deref` and `clone` never let the longer lifetime out.
        Self(Cow::Borrowed(unsafe { &*std::ptr::from_ref(bytes) }))
    }
}

impl Clone for Bytes {
    fn clone(&self) -> Self {
        Self::copy_of(self)
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}
