//! Keyword counts. The conformance suite holds the counts themselves against a naive counter.

use std::io::{self, Read};
use std::ops::ControlFlow;

use twinpath::{CountOptions, ErrorKind, Keywords, Result, WordRule};

use crate::{assert_error, on_each_device};

fn keywords(list: &[&str]) -> Result<Keywords> {
    Keywords::new(list, &WordRule::new())
}

#[test]
fn counts_add_up_and_the_end_of_a_text_ends_a_word() {
    let keywords = keywords(&["cat", "dog", "catdog"]).unwrap();
    on_each_device(|device| {
        let mut counter = device.keyword_counter(&keywords, &CountOptions::new())?;
        counter.add("Dog, cat")?;
        counter.add_reader(&b"dog cat"[..])?;
        counter.add_array(&device.upload(&[*b"d ", *b"oc", *b"ga", *b" t"])?.t())?;
        let mut pinned = device.pinned(5 << 20)?;
        pinned[(2 << 20) - 1..][..3].copy_from_slice(b"cat");
        counter.add(&pinned)?;
        assert_eq!(*counter.counts()?, [4, 3, 0]);
        Ok(())
    });
}

#[test]
fn a_keyword_that_can_never_match_is_named() {
    let message = "the keyword `a\\0b` can never match, because a NUL ends every match; leave it out";
    assert_error(keywords(&["cat", "a\0b"]), ErrorKind::InvalidArgument, message);
    let message = "keyword number 2 is empty, so it can never match; leave it out";
    assert_error(keywords(&["cat", ""]), ErrorKind::InvalidArgument, message);
    assert_error(keywords(&["cat", " \t"]), ErrorKind::InvalidArgument, message);
    assert_error(keywords(&[]), ErrorKind::Empty, "the list of keywords is empty; give at least one");
    let message = format!("the keyword `{}…` has 1026 bytes, and the limit is 1024; leave it out", "я".repeat(24));
    assert_error(keywords(&[&"я".repeat(513)]), ErrorKind::TooLarge, &message);

    let in_slots =
        twinpath::cpu().keyword_counter(&keywords(&["cats", "kitten"]).unwrap(), &CountOptions::new().width(4));
    let message = "the keyword `kitten` can never match, because it does not fit a slot of 4 bytes; check the width";
    assert_error(in_slots, ErrorKind::InvalidArgument, message);
}

#[test]
fn bad_options_are_refused() {
    let (cpu, keywords) = (twinpath::cpu(), keywords(&["cat"]).unwrap());
    for (options, message) in [
        (CountOptions::new().streams(0), "the number of streams must be from 1 to 64, not 0"),
        (CountOptions::new().chunk_size(0), "the size of a chunk must be from 1 B to 1 GiB, not 0 B"),
    ] {
        assert_error(cpu.keyword_counter(&keywords, &options), ErrorKind::InvalidArgument, message);
    }
    assert!(cpu.keyword_counter(&keywords, &CountOptions::new().width(0)).is_err());
    assert!(Keywords::new(["cat"], &WordRule::new().word_chars("-\n")).is_err());
    let mut counter = cpu.keyword_counter(&keywords, &CountOptions::new().width(4)).unwrap();
    let message = "slots of 4 bytes do not divide 6 bytes: 2 are left over; check the width";
    assert_error(counter.add("cat\0ca"), ErrorKind::Shape, message);
}

#[test]
fn an_endless_word_flows_within_a_memory_limit_until_it_is_interrupted() {
    on_each_device(|device| {
        device.set_memory_limit(Some(2 << 20))?;
        let mut counter = device.keyword_counter(&keywords(&["a", "cat"])?, &CountOptions::new())?;
        counter.add_reader(io::repeat(b'a').take(20 << 20).chain(&b" cat"[..]))?;
        let (in_use, mut read) = (device.memory_usage()?.in_use, 0);
        let result = counter.add_reader_with_progress(b"cat ".chain(io::repeat(b'a')), |bytes| {
            read += bytes;
            if read < 20 << 20 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        assert_error(result, ErrorKind::Interrupted, "the count was interrupted");
        assert_eq!((&*counter.counts()?, device.memory_usage()?.in_use), (&[0, 1][..], in_use));
        Ok(())
    });
}
