#![no_main]

use std::{panic, thread};

use logsluice_fuzz::read_file;

/// The parquet crate panics on some damaged pages. It decodes them on a thread of its own, whose
/// death is reported as a loss. On any other thread, the panic still reaches the target.
fn let_parquet_unwind() {
    let (abort, own) = (panic::take_hook(), thread::current().id());
    panic::set_hook(Box::new(move |info| {
        let is_of_parquet = (info.location()).is_some_and(|it| it.file().contains("/parquet-"));
        if !is_of_parquet || thread::current().id() == own {
            abort(info);
        }
    }));
}

libfuzzer_sys::fuzz_target!(init: let_parquet_unwind(), |input: &[u8]| {
    read_file(input, None);
});
