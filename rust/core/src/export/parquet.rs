//! Exports as a folder of Parquet files, each readable from the moment that it has its name.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::data_type::{ByteArray, ByteArrayType, Int64Type};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::properties::WriterProperties;
use parquet::file::reader::SerializedFileReader;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::record::{Field, Row, RowAccessor};
use parquet::schema::parser::parse_message_type;

use super::{Sink, Stored, check_before, open_locked};
use crate::{Batch, Entry, Error, Labels, Result};

const PART_BYTES: usize = 24 * 1024 * 1024;
const ROWS_AT_A_TIME: usize = 2048;
/// Readers of Parquet folders pass over names that begin with a dot.
const LOCK_NAME: &str = ".lock";
const UNFINISHED_NAME: &str = ".unfinished";

/// The time is UTC but not flagged so, because DuckDB would then drop its nanoseconds.
const SCHEMA: &str = "message entry {
    required int64 ts (TIMESTAMP(NANOS,false));
    required group labels (MAP) {
        repeated group key_value { required binary key (STRING); required binary value (STRING); }
    }
    required binary line (STRING);
    required group metadata (MAP) {
        repeated group key_value { required binary key (STRING); required binary value (STRING); }
    }
}";

pub(super) struct Parts {
    folder: PathBuf,
    _lock: File,
    rows: Batch,
    row_bytes: usize,
}

impl Parts {
    pub(super) fn open(folder: &Path, is_new: bool) -> Result<Self> {
        if is_new {
            fs::create_dir(folder).map_err(Error::io("create", folder))?;
        }
        Ok(Self {
            folder: folder.to_owned(),
            _lock: open_locked(&folder.join(LOCK_NAME), OpenOptions::new().create(true))?,
            rows: Batch::default(),
            row_bytes: 0,
        })
    }

    fn part(&self, index: u64) -> PathBuf {
        self.folder.join(format!("part-{index:06}.parquet"))
    }

    fn write_part(&self, stored: Stored) -> io::Result<Stored> {
        let unfinished = self.folder.join(UNFINISHED_NAME);
        let mut file = File::create_new(&unfinished)?;
        write_rows(&self.rows, &file)?;
        file.sync_data()?;
        let size = file.metadata()?.len();
        let check = check_before(&mut file, size)?;
        drop(file);
        fs::rename(unfinished, self.part(stored.parts))?;
        Ok(Stored {
            size: stored.size + size,
            parts: stored.parts + 1,
            check,
        })
    }

    fn measure(&self, parts: u64) -> io::Result<Stored> {
        let mut stored = Stored::default();
        while stored.parts < parts {
            let mut file = File::open(self.part(stored.parts))?;
            let size = file.metadata()?.len();
            stored = Stored {
                size: stored.size + size,
                parts: stored.parts + 1,
                check: check_before(&mut file, size)?,
            };
        }
        Ok(stored)
    }

    fn read_part(&mut self, path: &Path) -> io::Result<()> {
        for row in SerializedFileReader::new(File::open(path)?)? {
            let one = read_row(&row?)?;
            self.add(one.entry(0));
        }
        Ok(())
    }
}

impl Sink for Parts {
    fn add(&mut self, entry: Entry<'_>) -> usize {
        self.rows.push_entry(entry);
        let pairs = entry.labels.iter().chain(entry.metadata.iter());
        let pair_bytes: usize = pairs.map(|(name, value)| name.len() + value.len()).sum();
        let size = size_of::<i64>() + pair_bytes + entry.line.len();
        self.row_bytes += size;
        size
    }

    /// Short lines take more room in memory than their text, which the row count bounds.
    fn is_full(&self) -> bool {
        self.row_bytes >= PART_BYTES || self.rows.len() >= 100_000
    }

    fn is_seamless(&self) -> bool {
        false
    }

    fn seal(&mut self, stored: Stored) -> Result<Stored> {
        let stored = (self.write_part(stored)).map_err(Error::io("write to", &self.folder))?;
        (self.rows, self.row_bytes) = (Batch::default(), 0);
        Ok(stored)
    }

    fn sync(&mut self) -> Result<()> {
        // The parts' names are in the folder, which Windows neither can nor need sync.
        if cfg!(unix) {
            let synced = File::open(&self.folder).and_then(|folder| folder.sync_all());
            synced.map_err(Error::io("write to", &self.folder))?;
        }
        Ok(())
    }

    fn holds(&mut self, stored: Stored, exactly: bool) -> Result<bool> {
        match self.measure(stored.parts) {
            Ok(found) => Ok(found == stored && !(exactly && self.part(stored.parts).exists())),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            Err(error) => Err(Error::io("read", &self.folder)(error)),
        }
    }

    fn reload(&mut self, stored: Stored) -> Result<()> {
        let path = self.part(stored.parts);
        self.read_part(&path).map_err(Error::io("read", &path))
    }

    fn cut(&mut self, stored: Stored) -> Result<()> {
        let later = (stored.parts..).map(|index| self.part(index));
        let mut doomed: Vec<_> = later.take_while(|path| path.exists()).collect();
        doomed.push(self.folder.join(UNFINISHED_NAME));
        // From the end, so that an interruption leaves no part behind a gap.
        for path in doomed.iter().rev() {
            match fs::remove_file(path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                outcome => outcome.map_err(Error::io("remove", path))?,
            }
        }
        Ok(())
    }
}

fn write_rows(rows: &Batch, file: &File) -> ParquetResult<()> {
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_column_dictionary_enabled("ts".into(), false)
        .set_column_encoding("ts".into(), Encoding::DELTA_BINARY_PACKED)
        .set_column_dictionary_enabled("line".into(), false)
        .build();
    let schema = Arc::new(parse_message_type(SCHEMA)?);
    let mut writer = SerializedFileWriter::new(file, schema, Arc::new(properties))?;
    let mut group = writer.next_row_group()?;
    let mut index = 0;
    while let Some(mut column) = group.next_column()? {
        for start in (0..rows.len()).step_by(ROWS_AT_A_TIME) {
            let entries = (start..rows.len().min(start + ROWS_AT_A_TIME)).map(|at| rows.entry(at));
            write_column(&mut column, index, entries)?;
        }
        column.close()?;
        index += 1;
    }
    group.close()?;
    writer.close().map(drop)
}

/// `index` counts the leaves of [`SCHEMA`].
fn write_column<'a>(
    column: &mut SerializedColumnWriter<'_>,
    index: usize,
    entries: impl Iterator<Item = Entry<'a>>,
) -> ParquetResult<usize> {
    match index {
        0 => {
            let times: Vec<_> = entries.map(|entry| entry.ts).collect();
            column.typed::<Int64Type>().write_batch(&times, None, None)
        }
        1 | 2 => write_map_side(column, entries.map(|entry| entry.labels), index == 1),
        3 => {
            let lines: Vec<ByteArray> = entries.map(|entry| entry.line.into()).collect();
            (column.typed::<ByteArrayType>()).write_batch(&lines, None, None)
        }
        _ => write_map_side(column, entries.map(|entry| entry.metadata), index == 4),
    }
}

fn write_map_side<'a>(
    column: &mut SerializedColumnWriter<'_>,
    maps: impl Iterator<Item = Labels<'a>>,
    is_keys: bool,
) -> ParquetResult<usize> {
    let (mut texts, mut defined, mut repeated) = (Vec::<ByteArray>::new(), vec![], vec![]);
    for map in maps {
        if map.is_empty() {
            defined.push(0);
            repeated.push(0);
        }
        for (place, (name, value)) in map.iter().enumerate() {
            texts.push(if is_keys { name } else { value }.into());
            defined.push(1);
            repeated.push(i16::from(place > 0));
        }
    }
    (column.typed::<ByteArrayType>()).write_batch(&texts, Some(&defined), Some(&repeated))
}

fn read_row(row: &Row) -> ParquetResult<Batch> {
    if row.len() != 4 {
        return Err(ParquetError::General("not a part of an export".into()));
    }
    let mut one = Batch::default();
    let [labels, metadata] = [row.get_map(1)?, row.get_map(3)?].map(|map| {
        one.add_labels(map.entries().iter().filter_map(|pair| match pair {
            (Field::Str(name), Field::Str(value)) => Some((name.as_str(), value.as_str())),
            _ => None,
        }))
    });
    one.push(row.get_long(0)?, labels, metadata, row.get_string(2)?);
    Ok(one)
}
