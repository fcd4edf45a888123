//! Numbered files of frames that only grow. No byte is ever overwritten: after a torn write, a new file begins.

use std::fs::{File, OpenOptions};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::frames::{Frames, PREFIX_SIZE, Tag};

const MAX_FILE_SIZE: u64 = 128 << 20;

/// Where a frame's content lies.
#[derive(Clone, Copy, Debug)]
pub struct Location {
    file: u32,
    offset: u32,
    len: u32,
}

/// All that it takes to read a frame's content.
pub struct Extent {
    path: PathBuf,
    at: Location,
}

#[derive(Clone)]
pub struct Files {
    folder: PathBuf,
    stem: &'static str,
    tag: Tag,
}

pub struct Series {
    pub files: Files,
    /// The file that the next frame goes to, and its size.
    number: u32,
    size: u64,
    writer: Option<BufWriter<File>>,
}

/// Goes through the frames of all files of a series.
pub struct Scan {
    files: Files,
    numbers: std::vec::IntoIter<u32>,
    current: Option<(u32, Frames)>,
}

impl Files {
    pub fn new(folder: &Path, stem: &'static str, tag: Tag) -> Self {
        Self { folder: folder.to_owned(), stem, tag }
    }

    fn path(&self, number: u32) -> PathBuf {
        self.folder.join(format!("{}{number:05}.dat", self.stem))
    }

    fn numbers(&self) -> io::Result<Vec<u32>> {
        let mut numbers = Vec::new();
        for entry in self.folder.read_dir()? {
            let path = entry?.path();
            let number = path.file_stem().and_then(|name| name.to_str()?.strip_prefix(self.stem)?.parse().ok());
            numbers.extend(number.filter(|&number| number < u32::MAX / 2 && self.path(number) == path));
        }
        numbers.sort_unstable();
        Ok(numbers)
    }

    pub fn scan(&self) -> io::Result<Scan> {
        Ok(Scan { files: self.clone(), numbers: self.numbers()?.into_iter(), current: None })
    }

    pub fn remove(&self) -> io::Result<()> {
        self.numbers()?.into_iter().try_for_each(|number| std::fs::remove_file(self.path(number)))
    }

    pub fn find(&self, at: Location) -> Extent {
        Extent { path: self.path(at.file), at }
    }
}

impl Extent {
    pub fn read(&self) -> io::Result<Vec<u8>> {
        let mut content = vec![0; self.at.len as usize];
        let read = File::open(&self.path).and_then(|mut file| {
            file.seek(SeekFrom::Start(self.at.offset.into()))?;
            file.read_exact(&mut content)
        });
        read.map(|()| content).map_err(|error| naming(&self.path, &error))
    }
}

impl Scan {
    pub fn read_again(&self, at: Location) -> io::Result<Vec<u8>> {
        self.files.find(at).read()
    }

    pub fn next(&mut self) -> io::Result<Option<(Location, Vec<u8>)>> {
        loop {
            if let Some((file, frames)) = &mut self.current
                && let Some((offset, content)) = frames.next()?
            {
                let offset = offset.try_into().map_err(|_| io::Error::other("a stored file is over 4 GiB"))?;
                return Ok(Some((Location { file: *file, offset, len: content.len() as u32 }, content)));
            }
            let Some(number) = self.numbers.next() else { return Ok(None) };
            let path = self.files.path(number);
            let frames =
                Frames::open(&path, self.files.tag, 0..=u32::MAX as usize).map_err(|error| naming(&path, &error))?;
            self.current = Some((number, frames));
        }
    }
}

impl Series {
    /// Writes to a file of its own, unless [`resume`](Self::resume) finds the last one whole.
    pub fn open(files: Files) -> io::Result<Self> {
        let number = files.numbers()?.last().map_or(0, |last| last + 1);
        Ok(Self { files, number, size: 0, writer: None })
    }

    /// Goes on in the last file, if a finished `scan` found that it ends with a whole frame.
    pub fn resume(&mut self, scan: &Scan) {
        if let Some((number, frames)) = scan.current.as_ref().filter(|_| self.writer.is_none())
            && let Some(size) = frames.clean_size().filter(|_| number + 1 == self.number)
        {
            (self.number, self.size) = (*number, size);
        }
    }

    /// Adds a frame. It is with the operating system after [`flush`](Self::flush).
    pub fn append(&mut self, content: &[u8]) -> io::Result<Location> {
        let (tag, len) = (self.files.tag, u32::try_from(content.len()).map_err(io::Error::other)?);
        let frame_size = (PREFIX_SIZE + content.len()) as u64;
        if self.size > 0 && self.size + frame_size > MAX_FILE_SIZE {
            self.sync()?;
            self.leave_file();
        }
        while self.writer.is_none() {
            let path = self.files.path(self.number);
            match OpenOptions::new().create_new(self.size == 0).append(true).open(&path) {
                Ok(file) => self.writer = Some(BufWriter::new(file)),
                // Another manager that shares the folder has taken this number.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => self.leave_file(),
                Err(error) => return Err(naming(&path, &error)),
            }
        }
        self.write(|writer| {
            writer.write_all([tag, len.to_le_bytes()].as_flattened())?;
            writer.write_all(content)
        })?;
        let offset = self.size as u32 + PREFIX_SIZE as u32;
        self.size += frame_size;
        Ok(Location { file: self.number, offset, len })
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.write(Write::flush)
    }

    /// Waits for the disk.
    pub fn sync(&mut self) -> io::Result<()> {
        self.write(|writer| writer.flush().and_then(|()| writer.get_ref().sync_data()))
    }

    fn write(&mut self, action: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> io::Result<()> {
        self.writer.as_mut().map_or(Ok(()), action).map_err(|error| {
            let error = naming(&self.files.path(self.number), &error);
            self.leave_file();
            error
        })
    }

    fn leave_file(&mut self) {
        (self.writer, self.number, self.size) = (None, self.number + 1, 0);
    }
}

fn naming(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
