//! Collects answers, and leaves out those that a kernel lacks the functions for.

use fathomline_interface::{WriteBytes, c_int, c_void};

use super::handle::{APPEND, CallError, REFUSE, Read};
use crate::field::Field;
use crate::observation::Detail;
use crate::observation::{Answers, Items};

/// The answers to one case or step, as they are read.
pub struct Recorder {
    pub answers: Answers,
    detail: Detail,
}

impl Recorder {
    pub fn new(detail: Detail) -> Self {
        Self { answers: Answers::default(), detail }
    }

    pub fn code<T: Into<i64>>(&mut self, field: Field, read: impl FnOnce() -> Read<T>) {
        if let Ok(code) = read() {
            self.answers.set_code(field, code);
        }
    }

    pub fn list(&mut self, field: Field, read: impl FnOnce(&mut Items) -> Read) {
        let mut items = Items::new(self.detail);
        match read(&mut items) {
            Ok(()) => {}
            Err(CallError::Failed) => items.word("null"),
            Err(CallError::Missing) => return,
        }
        self.answers.set(field, items.finish());
    }

    pub fn number<T: Into<i64>>(&mut self, field: Field, read: impl FnOnce() -> Read<T>) {
        self.list(field, |items| read().map(|number| items.number(number)));
    }

    pub fn bytes<T: AsRef<[u8]>>(&mut self, field: Field, read: impl FnOnce() -> Read<T>) {
        self.list(field, |items| read().map(|bytes| items.bytes(bytes.as_ref())));
    }

    /// With no parts there is no call, and so no answer that could pass for a comparison.
    pub fn each<P: Copy>(&mut self, field: Field, parts: &Read<Vec<P>>, mut read: impl FnMut(P, &mut Items) -> Read) {
        self.list(field, |items| match parts {
            Ok(parts) if parts.is_empty() => Err(CallError::Missing),
            Ok(parts) => parts.iter().try_for_each(|part| read(*part, items)),
            Err(error) => Err(*error),
        });
    }

    pub fn number_of_each<P: Copy, T: Into<i64>>(
        &mut self,
        field: Field,
        parts: &Read<Vec<P>>,
        read: impl Fn(P) -> Read<T>,
    ) {
        self.each(field, parts, |part, items| read(part).map(|number| items.number(number)));
    }

    pub fn bytes_of_each<P: Copy, T: AsRef<[u8]>>(
        &mut self,
        field: Field,
        parts: &Read<Vec<P>>,
        read: impl Fn(P) -> Read<T>,
    ) {
        self.each(field, parts, |part, items| read(part).map(|bytes| items.bytes(bytes.as_ref())));
    }

    /// Notes whether a constructor gave a handle.
    pub fn created<T>(&mut self, field: Field, handle: Read<T>) -> Read<T> {
        if !matches!(handle, Err(CallError::Missing)) {
            self.answers.set_code(field, handle.is_ok());
        }
        handle
    }

    /// Notes what a `to_bytes` function does with a willing writer and with one that fails.
    pub fn serialization(&mut self, to_bytes: impl Fn(WriteBytes, *mut c_void) -> Read<c_int>) {
        let mut bytes = Vec::<u8>::new();
        let Ok(status) = to_bytes(APPEND, (&raw mut bytes).cast()) else { return };
        self.answers.set_code(Field::WriteStatus, status);
        self.bytes(Field::Bytes, || Ok(&bytes));
        // Core answers a failed write by throwing, which costs more than all the rest of a small case.
        if bytes.len() % 8 == 4 {
            self.code(Field::FailedWrite, || Ok(to_bytes(REFUSE, (&raw mut bytes).cast())? != 0));
        }
    }
}
