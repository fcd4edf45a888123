//! The log: held back until somebody connects, then sent to every connection.

use std::collections::VecDeque;
use std::fmt::{Arguments, Display, Write};
use std::panic::Location;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use fathomline_interface::{LogCategory, LogLevel, LoggingOptions};
use foldhash::HashMap;
use parking_lot::{Mutex, MutexGuard};

use crate::callbacks::LogSink;

const MAX_BACKLOG_BYTES: usize = 1_000_000;

#[derive(Default)]
pub struct Logger {
    pub options: LoggingOptions,
    is_disabled: bool,
    /// One bit for each category whose detail is wanted.
    enabled: u32,
    /// That of `ALL` holds for the categories without their own.
    levels: HashMap<LogCategory, LogLevel>,
    sinks: Vec<Arc<LogSink>>,
    backlog: VecDeque<Record>,
    backlog_bytes: usize,
}

struct Record {
    time: SystemTime,
    thread: std::thread::Thread,
    source: &'static Location<'static>,
    category: LogCategory,
    level: LogLevel,
    text: String,
}

/// Receives the log for as long as it lives.
pub struct Connection(Arc<LogSink>);

pub fn logger() -> MutexGuard<'static, Logger> {
    static LOGGER: LazyLock<Mutex<Logger>> = LazyLock::new(|| {
        let options = LoggingOptions { log_timestamps: 1, ..LoggingOptions::default() };
        Mutex::new(Logger { options, ..Logger::default() })
    });
    LOGGER.lock()
}

#[track_caller]
pub fn info(text: Arguments<'_>) {
    logger().log(LogCategory::ALL, LogLevel::INFO, text);
}

#[track_caller]
pub fn debug(category: LogCategory, text: Arguments<'_>) {
    logger().log(category, LogLevel::DEBUG, text);
}

/// The interface can only answer null or -1, so the cause of a failure goes to the log.
#[track_caller]
pub fn logged<T>(what: &str, result: Result<T, impl Display>) -> Option<T> {
    if let Err(cause) = &result {
        info(format_args!("{what}: {cause}"));
    }
    result.ok()
}

impl Logger {
    pub fn disable(&mut self) {
        (self.is_disabled, self.backlog, self.backlog_bytes) = (true, VecDeque::new(), 0);
    }

    pub fn set_level(&mut self, category: LogCategory, level: LogLevel) {
        self.levels.insert(category, level);
    }

    pub fn switch(&mut self, category: LogCategory, on: bool) {
        let bits = if category == LogCategory::ALL { u32::MAX } else { 1u32.unbounded_shl(category.0.into()) };
        self.enabled = if on { self.enabled | bits } else { self.enabled & !bits };
    }

    fn wants(&self, category: LogCategory, level: LogLevel) -> bool {
        let least = || self.levels.get(&category).or(self.levels.get(&LogCategory::ALL)).unwrap_or(&LogLevel::DEBUG);
        let has_reader = !self.is_disabled || !self.sinks.is_empty();
        has_reader && (level == LogLevel::INFO || (self.enabled >> category.0 & 1 == 1 && level >= *least()))
    }

    #[track_caller]
    fn log(&mut self, category: LogCategory, level: LogLevel, text: Arguments<'_>) {
        if !self.wants(category, level) {
            return;
        }
        let (time, thread, source) = (SystemTime::now(), std::thread::current(), Location::caller());
        let record = Record { time, thread, source, category, level, text: text.to_string() };
        if !self.sinks.is_empty() {
            return self.send(&record);
        }
        self.backlog_bytes += record.size();
        self.backlog.push_back(record);
        while self.backlog_bytes > MAX_BACKLOG_BYTES {
            self.backlog_bytes -= self.backlog.pop_front().map_or(self.backlog_bytes, |oldest| oldest.size());
        }
    }

    fn send(&self, record: &Record) {
        let mut line = String::new();
        record.write(&self.options, &mut line).expect("a string takes any text");
        self.sinks.iter().for_each(|sink| sink.write(&line));
    }
}

impl Record {
    fn size(&self) -> usize {
        size_of::<Self>() + self.text.capacity()
    }

    fn write(&self, options: &LoggingOptions, line: &mut String) -> std::fmt::Result {
        match (options.log_timestamps, options.log_time_micros) {
            (0, _) => {}
            (_, 0) => write!(line, "{} ", humantime::format_rfc3339_seconds(self.time))?,
            _ => write!(line, "{} ", humantime::format_rfc3339_micros(self.time))?,
        }
        if options.log_threadnames != 0 {
            write!(line, "[{}] ", self.thread.name().unwrap_or("unknown"))?;
        }
        if options.log_sourcelocations != 0 {
            // Core names the function here. Rust knows only the module.
            let module = Path::new(self.source.file().trim_end_matches("/mod.rs")).file_stem().unwrap_or_default();
            write!(line, "[{}:{}] [{}] ", self.source.file(), self.source.line(), module.display())?;
        }
        let [category, level] = [self.category.name(), self.level.name()].map(|name| name.unwrap_or("").to_lowercase());
        if options.always_print_category_levels != 0 {
            write!(line, "[{category}:{level}] ")?;
        } else if self.category != LogCategory::ALL {
            write!(line, "[{category}] ")?;
        }
        // A path may hold a line break, and a record is one line.
        for c in self.text.chars() {
            if c.is_ascii_control() { write!(line, "\\x{:02x}", c as u8)? } else { line.push(c) }
        }
        writeln!(line)
    }
}

impl Connection {
    pub fn open(sink: LogSink) -> Self {
        let (sink, mut logger) = (Arc::new(sink), logger());
        logger.sinks.push(Arc::clone(&sink));
        logger.backlog_bytes = 0;
        std::mem::take(&mut logger.backlog).iter().for_each(|record| logger.send(record));
        logger.log(LogCategory::KERNEL, LogLevel::DEBUG, format_args!("Logger connected."));
        Self(sink)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let mut logger = logger();
        logger.log(LogCategory::KERNEL, LogLevel::DEBUG, format_args!("Logger disconnecting."));
        logger.sinks.retain(|sink| !Arc::ptr_eq(sink, &self.0));
    }
}
