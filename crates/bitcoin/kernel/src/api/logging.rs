//! The process-wide log.

use fathomline_interface::{DestroyCallback, LogCallback, LogCategory, LogLevel, LoggingOptions, c_void};

use super::Api;
use crate::Observer;
use crate::boundary::{Owned, handles};
use crate::callbacks::LogSink;
use crate::log::{Connection, logger};

handles!(Connection => LoggingConnection);

impl<R: Observer> Api<R> {
    pub fn logging_disable() {
        logger().disable();
    }

    pub fn logging_set_options(options: LoggingOptions) {
        logger().options = options;
    }

    pub fn logging_set_level_category(category: LogCategory, level: LogLevel) {
        logger().set_level(category, level);
    }

    pub fn logging_enable_category(category: LogCategory) {
        logger().switch(category, true);
    }

    pub fn logging_disable_category(category: LogCategory) {
        logger().switch(category, false);
    }

    pub unsafe fn logging_connection_create(
        callback: LogCallback,
        data: *mut c_void,
        destroy: Option<DestroyCallback>,
    ) -> Box<Connection> {
        // SAFETY: the caller's callbacks accept the caller's data.
        Box::new(Connection::open(unsafe { LogSink::new(callback, data, destroy) }))
    }

    pub fn logging_connection_destroy(_: Owned<Connection>) {}
}
