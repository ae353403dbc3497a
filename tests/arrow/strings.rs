//! Keywords in string columns.

use std::ops::ControlFlow;
use std::sync::Arc;

use twinpath::arrow::arrow_array::types::Int16Type;
use twinpath::arrow::arrow_array::{
    ArrayRef, DictionaryArray, Int16Array, Int32Array, LargeStringArray, NullArray, StringArray, StringViewArray,
};
use twinpath::arrow::arrow_buffer::NullBuffer;
use twinpath::arrow::{count_keywords, count_keywords_with_progress};
use twinpath::{CountOptions, Device, ErrorKind, KeywordCounter, Keywords, Result, Split, WordRule};

use crate::data::assert_error;

crate::tests![a_row_ends_a_word, nulls_hide_their_text, a_failed_count_adds_nothing];

fn counter(device: &Device, rule: &WordRule, options: &CountOptions) -> Result<KeywordCounter> {
    device.keyword_counter(&Keywords::new(["cat", "con", "concat", "café"], rule)?, options)
}

fn a_row_ends_a_word(device: &Device) -> Result<()> {
    let long = "a row too long for a view: CAFÉ concat con";
    let rows = vec![Some("cat"), Some("con"), Some("cat"), None, Some(""), Some(long), Some("cat"), Some("cat")];
    let columns: [ArrayRef; 4] = [
        Arc::new(StringArray::from(rows.clone())),
        Arc::new(LargeStringArray::from(rows.clone())),
        Arc::new(StringViewArray::from(rows.clone())),
        Arc::new(DictionaryArray::<Int16Type>::from_iter(rows)),
    ];
    for rule in [WordRule::new(), WordRule::new().split(Split::Whitespace)] {
        for chunk_size in [1, 4, 7, 1 << 20] {
            let mut counter = counter(device, &rule, &CountOptions::new().chunk_size(chunk_size))?;
            for column in &columns {
                counter.reset()?;
                count_keywords(&mut counter, &[column.slice(1, 1), column.slice(2, 0), column.slice(2, 5)])?;
                assert_eq!(*counter.counts()?, [2, 2, 1, 1], "{} in chunks of {chunk_size}", column.data_type());
            }
        }
    }
    Ok(())
}

fn nulls_hide_their_text(device: &Device) -> Result<()> {
    let (offsets, text, _) = StringArray::from(vec!["cat", "con"]).into_parts();
    let nulls = || Some(NullBuffer::from(&[false, true]));
    let strings: ArrayRef = Arc::new(StringArray::new(offsets, text, nulls()));
    let chunks: [ArrayRef; 5] = [
        strings.clone(),
        Arc::new(DictionaryArray::new(Int16Array::from(vec![0, 1, 1]), strings.clone())),
        Arc::new(DictionaryArray::new(Int16Array::new(vec![99, 1].into(), nulls()), strings.clone())),
        Arc::new(DictionaryArray::new(Int16Array::new_null(2), strings.slice(0, 0))),
        Arc::new(NullArray::new(3)),
    ];
    let mut counter = counter(device, &WordRule::new(), &CountOptions::new())?;
    count_keywords(&mut counter, &chunks)?;
    count_keywords(&mut counter, &[])?;
    assert_eq!(*counter.counts()?, [0, 4, 0, 0]);
    Ok(())
}

fn a_failed_count_adds_nothing(device: &Device) -> Result<()> {
    let cats: ArrayRef = Arc::new(StringArray::from(vec!["cat"; 5000]));
    let (chunks, mut bytes) = ([cats.clone()], 0);
    let mut slots = counter(device, &WordRule::new(), &CountOptions::new().width(8))?;
    let message = "the rows of a string column have no fixed width; take a counter without `width`";
    assert_error(count_keywords(&mut slots, &chunks), ErrorKind::InvalidArgument, message);

    let mut counter = counter(device, &WordRule::new(), &CountOptions::new().chunk_size(1000))?;
    let result = count_keywords_with_progress(&mut counter, &chunks, |more| {
        bytes += more;
        if bytes > 10_000 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    assert_error(result, ErrorKind::Interrupted, "the count was interrupted");
    let result = count_keywords(&mut counter, &[cats, Arc::new(Int32Array::from(vec![1]))]);
    assert_error(result, ErrorKind::Type, "keywords are counted in strings, not in Int32");
    count_keywords(&mut counter, &chunks)?;
    assert_eq!(*counter.counts()?, [5000, 0, 0, 0]);
    Ok(())
}
