//! Reads xz up to where a file is cut off. The crate's own reader drops the last 2 MiB there.

use std::io::{self, BufRead, ErrorKind, Read};

use lzma_rust2::{Action, Status, XzStream};

/// `xz -9` needs 65 MiB.
const MEMORY_KIB: u32 = 256 << 10;

pub(super) struct XzDecoder<R> {
    packed: R,
    stream: XzStream,
}

impl<R> XzDecoder<R> {
    pub(super) fn new(packed: R) -> Self {
        let stream = XzStream::new_mem_limit(true, MEMORY_KIB);
        Self { packed, stream }
    }
}

impl<R: BufRead> Read for XzDecoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !buffer.is_empty() {
            let input = self.packed.fill_buf()?;
            let step = self.stream.process(input, buffer, Action::Run)?;
            self.packed.consume(step.bytes_consumed);
            if step.bytes_produced > 0 || step.status == Status::StreamEnd {
                return Ok(step.bytes_produced);
            }
            // The end is declared only now, since a step that fails gives none of its text.
            if step.bytes_consumed == 0 {
                let last = self.stream.process(&[], buffer, Action::Finish)?;
                return match (last.bytes_produced, last.status) {
                    (0, Status::Ok) => Err(ErrorKind::UnexpectedEof.into()),
                    (length, _) => Ok(length),
                };
            }
        }
        Ok(0)
    }
}
