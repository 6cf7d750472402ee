//! Entries as the rows of a Parquet file.

use std::fs::File;
use std::io;
use std::sync::Arc;

use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::data_type::{ByteArray, ByteArrayType, Int64Type};
use parquet::errors::Result as ParquetResult;
use parquet::file::properties::WriterProperties;
use parquet::file::reader::{ChunkReader, FileReader, SerializedFileReader};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::record::reader::RowIter;
use parquet::record::{Field, Row, RowAccessor};
use parquet::schema::parser::parse_message_type;

use crate::{Batch, Entry, Labels};

const ROWS_AT_A_TIME: usize = 2048;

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

pub(crate) fn write_rows(rows: &Batch, file: &File) -> ParquetResult<()> {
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

/// Whether a Parquet file has the columns of an export.
pub(crate) fn is_part(file: &impl FileReader) -> bool {
    let schema = file.metadata().file_metadata().schema();
    let names = schema.get_fields().iter().map(|field| field.name());
    names.eq(["ts", "labels", "line", "metadata"])
}

pub(crate) fn read_rows<R: ChunkReader + 'static>(
    part: SerializedFileReader<R>,
    mut each: impl FnMut(Entry<'_>) -> io::Result<()>,
) -> io::Result<()> {
    if !is_part(&part) {
        return Err(io::Error::other("not a part of an export"));
    }
    RowIter::from_file_into(Box::new(part)).try_for_each(|row| each(read_row(&row?)?.entry(0)))
}

fn read_row(row: &Row) -> ParquetResult<Batch> {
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
