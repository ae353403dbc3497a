//! Any bytes as a CSV file. The first two choose the settings and the output.
//!
//! It is refused, or gives CSV whose quotes are in order.
#![no_main]

use libfuzzer_sys::fuzz_target;
use twinpath::arrow::NewColumn;
use twinpath::io::{CsvOptions, TableFormat, TableWriter};
use twinpath::{ErrorKind, Result};
use twinpath_fuzz::{CPU, file};

fn convert(text: &[u8], options: &CsvOptions, columns: &[NewColumn], format: TableFormat) -> Result<Vec<u8>> {
    let mut output = Vec::new();
    options.open(file("in.csv", text))?.transform(&CPU, columns, TableWriter::new(&mut output, format))?;
    Ok(output)
}

fuzz_target!(|bytes: &[u8]| {
    let Some((&[settings, job], text)) = bytes.split_first_chunk() else { return };
    let is_set = |bit: u8| settings >> bit & 1 == 1;
    let mut options = CsvOptions::new().no_header(is_set(0)).no_quotes(is_set(1)).keep_empty_rows(is_set(2));
    options = if is_set(3) { options.delimiter(' ') } else { options };
    options = if is_set(4) { options.skip_footer(1) } else { options };
    options = if is_set(5) { options.skip_rows(1).skip_after_header(1) } else { options };
    options = if is_set(6) { options.escape('\\').pad_short_rows(true) } else { options };
    options = if is_set(7) { options.decimal(',') } else { options };
    let columns = Vec::from_iter((job & 1 == 1).then(|| NewColumn::parse("z = a - max(a)").unwrap()));
    let format = if job & 2 == 0 { TableFormat::Csv } else { TableFormat::ArrowStream };
    match convert(text, &options, &columns, format) {
        Ok(output) if format == TableFormat::Csv => {
            let strict = CsvOptions::new().delimiter(',').skip_rows(0).escape('"').encoding("utf-8".parse().unwrap());
            if let Err(error) = convert(&output, &strict, &[], format) {
                // Text may begin as another kind of file does, or hold nothing but padding.
                assert!(!error.to_string().contains("a quote on line"), "{error}");
            }
        }
        Ok(_) => {}
        Err(error) => assert_ne!(error.kind(), ErrorKind::Io, "{error}"),
    }
});
