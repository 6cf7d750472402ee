//! What labels or structured metadata say about a line.

use super::file_name::{FOLDER, FileNames, Named};
use super::parts::is_blank;
use crate::Labels;

/// The best candidate for each value, found in one pass. A caller may keep it for a label set.
#[derive(Clone, Copy, Default)]
pub(crate) struct Labelled<'a> {
    pub(super) service: Option<&'a str>,
    pub(super) instance: Option<&'a str>,
    /// Says less than the name of a file, since one host runs several replicas.
    pub(super) host: Option<&'a str>,
    pub(super) by_file: Named<'a>,
    pub(super) level: Option<&'a str>,
    pub(super) trace_id: Option<&'a str>,
    /// These two are where Loki puts what arrived over OTLP.
    pub(super) severity_text: Option<&'a str>,
    pub(super) stack: Option<&'a str>,
}

impl<'a> Labelled<'a> {
    #[inline]
    pub(super) fn new(
        labels: Labels<'a>,
        service_labels: &[String],
        files: &mut FileNames,
    ) -> Self {
        let (mut found, mut folder) = (Self::default(), None);
        let (mut service_rank, mut level_rank, mut trace_rank) =
            (usize::MAX, usize::MAX, usize::MAX);
        let (mut instance_rank, mut host_rank) = (usize::MAX, usize::MAX);
        for (name, value) in labels.iter().filter(|(_, value)| !is_blank(value)) {
            let offer = |best: &mut Option<&'a str>, best_rank: &mut usize, rank: usize| {
                if rank < *best_rank {
                    (*best, *best_rank) = (Some(value), rank);
                }
            };
            match name.as_bytes() {
                b"level" => offer(&mut found.level, &mut level_rank, 0),
                b"detected_level" => offer(&mut found.level, &mut level_rank, 1),
                b"severity" => offer(&mut found.level, &mut level_rank, 2),
                b"lvl" => offer(&mut found.level, &mut level_rank, 3),
                b"traceId" => offer(&mut found.trace_id, &mut trace_rank, 0),
                b"trace.id" => offer(&mut found.trace_id, &mut trace_rank, 1),
                b"trace_id" => offer(&mut found.trace_id, &mut trace_rank, 2),
                b"traceID" => offer(&mut found.trace_id, &mut trace_rank, 3),
                b"trace" => offer(&mut found.trace_id, &mut trace_rank, 4),
                b"pod" | b"pod_name" | b"k8s_pod_name" => {
                    offer(&mut found.instance, &mut instance_rank, 0);
                }
                b"instance" | b"service_instance_id" => {
                    offer(&mut found.instance, &mut instance_rank, 1);
                }
                b"container" | b"container_name" => offer(&mut found.host, &mut host_rank, 0),
                b"host" | b"hostname" => offer(&mut found.host, &mut host_rank, 1),
                b"filename" => found.by_file = files.of(value),
                _ if name == FOLDER => folder = Some(value),
                b"severity_text" => found.severity_text = Some(value),
                b"exception_stacktrace" => found.stack = Some(value),
                _ => {}
            }
            // Loki 3 writes `unknown_service` where it finds no name.
            if let Some(rank) = service_labels.iter().position(|label| label == name)
                && value != "unknown_service"
            {
                offer(&mut found.service, &mut service_rank, rank);
            }
        }
        found.by_file = folder.map_or(found.by_file, |it| found.by_file.in_folder(it));
        found
    }
}
