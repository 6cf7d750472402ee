//! Reads a file on several threads to fill its sorted copy.

use super::pass::{Block, Job, Pass};
use crate::Result;
use crate::files::catalog::index::Index;
use crate::files::catalog::set::LogFile;
use crate::files::catalog::sorted::{Run, SortedCopy, failed};
use crate::files::catalog::timeline::Timeline;
use crate::files::parsing::blocks::BLOCK_BYTES;
use crate::files::parsing::entries;
use crate::logql::Call;

/// Each thread sorts this much at a time.
const RUN_BYTES: usize = 32 * BLOCK_BYTES;
const MOST_THREADS: usize = 4;

pub(crate) fn sorted_copy(file: &LogFile, index: &Index, call: &Call) -> Result<SortedCopy> {
    // The last region stays out, so that the copy outlives an append.
    let replaces = index
        .regions
        .len()
        .saturating_sub(usize::from(file.layout().can_seek));
    let mut copy = SortedCopy::empty(replaces)?;
    let regions = &index.regions[..replaces];
    let jobs = regions.chunks(if file.layout().can_seek {
        1
    } else {
        usize::MAX
    });
    let jobs = jobs.map(|run| (0, Job::Regions(run, None)));
    let chunks = Pass::new(std::slice::from_ref(file), jobs, call).run(MOST_THREADS, |feed| {
        let (mut run, mut chunks) = (Run::default(), Vec::new());
        while let Some((_, Block::Indexed(region))) = feed.next(|_| Some(i64::MIN..i64::MAX))? {
            let block = (region.place(), feed.buffer.bytes());
            entries::read(file.layout(), block, i64::MIN..i64::MAX, None, |entry| {
                run.push(entry);
                Ok(())
            })?;
            if run.size() >= RUN_BYTES {
                copy.write(&mut run, &mut chunks).map_err(failed)?;
            }
        }
        copy.write(&mut run, &mut chunks).map_err(failed)?;
        Ok(chunks)
    })?;
    copy.chunks = Timeline::new(chunks.concat());
    Ok(copy)
}
