//! Keywords that are more than one word, or less.

use twinpath_core::limits::MAX_GAP_BYTES;
use twinpath_core::{CountOptions, Keywords};

use super::counting::{expect_counts, expect_naive};
use super::naive::Rule;
use crate::check::{Checklist, Context, Outcome};

pub(super) fn plan(plan: &mut Checklist) {
    plan.add("known phrases", known_phrases);
    plan.add("the longest gaps", longest_gaps);
    plan.add("more matches than bytes", nested);
    plan.add("many phrases", many_phrases);
}

fn known_phrases(cx: &Context) -> Outcome {
    let plain = Rule::default();
    let cases: [(Rule, &str, &str, &[u64]); 15] = [
        (plain, "New York|new|York", "new\r\n  york, New Yorker; new. York renew York", &[1, 3, 3]),
        (plain, "a a|a  a\ta| a ", "a a a", &[2, 1, 3]),
        (plain, "don't|don’t|don|'tis|rock'n'roll", "Don’t don't don`t don 't ’Tis 'tis rock’n'roll", &[2, 2, 4, 2, 1]),
        (plain, "state-of-the-art|of-the", "State-of-the-art state of the art state-of-the-arts", &[1, 2]),
        (plain, "C++|#rust|.NET|++|C", "C++11 ABC++ c+++ a#rust #rusty ASP.NET .network", &[2, 1, 1, 4, 2]),
        (plain, "北京|京|北京大学|GPU|用GPU", "我爱北京，北京大学用GPU算。北 京GPUs", &[2, 3, 1, 1, 1]),
        (plain, "コーヒー|ヒ|が|ไทย|ខ្មែរ", "アイスコーヒーか\u{3099}好きが ภาษาไทยดี ភាសាខ្មែរ", &[1, 1, 2, 1, 1]),
        (plain, "한국|việt nam", "한국어 한국 Vie\u{323}\u{302}t\u{a0}Nam", &[1, 1]),
        (plain, "😀|:-)|kiss me", "a😀😀b :-):-) \u{212a}iſſ ME", &[2, 2, 1]),
        (plain, "a b", "a\0b a \0b a\u{feff}b a\u{2028}b", &[1]),
        (Rule { case_sensitive: true, ..plain }, "New York", "New York new york New york", &[1]),
        (Rule { word_chars: "'", ..plain }, "don't go|don", "don't go don’t go", &[1, 1]),
        (Rule { at_whitespace: true, ..plain }, "New York|北京", "New York, (New York New\nYork 北京 在北京", &[1, 1]),
        (Rule { width: Some(4), ..plain }, "a b|a.|.b", "a ba  a b\0a..b\0\0", &[0, 1, 1]),
        (Rule { width: Some(6), ..plain }, "北京|a b", "北京在北京在a  b\0\0", &[1, 1]),
    ];
    for (rule, keywords, text, expected) in cases {
        let (keywords, expected) = (Keywords::new(keywords.split('|'), &rule.word_rule())?, [expected, &[0]].concat());
        for size in [1, 2, 3, 5, 1000] {
            let options = rule.width.into_iter().fold(CountOptions::new().chunk_size(size), CountOptions::width);
            expect_counts(cx, &keywords, &options, text.as_bytes(), &expected)?;
        }
    }
    Ok(())
}

/// A chunk must carry all of a match whose every gap is the longest, and whose letters all fold to shorter ones.
fn longest_gaps(cx: &Context) -> Outcome {
    let keywords = Keywords::new(["k k k k", "k k"], &Rule::default().word_rule())?;
    let [longest, longer] = [0, 1].map(|more| format!("\u{3000}{}", "\n".repeat(MAX_GAP_BYTES - 3 + more)));
    let text = [&longest, &longer].map(|gap| ["\u{212a}"; 4].join(gap)).join(".");
    for size in [1, 7, 300, 5000] {
        expect_counts(cx, &keywords, &CountOptions::new().chunk_size(size), text.as_bytes(), &[1, 3, 0])?;
    }
    Ok(())
}

/// With enough other keywords that a backend cannot keep every count close.
fn nested(cx: &Context) -> Outcome {
    for others in [0, 20_000] {
        let keywords =
            Vec::from_iter((1..20).map(|len| "+".repeat(len)).chain((0..others).map(|index| format!("w{index}"))));
        expect_naive(cx, Rule::default(), &keywords, CountOptions::new(), &[b'+'; 9000])?;
    }
    Ok(())
}

fn many_phrases(cx: &Context) -> Outcome {
    let mut noise = cx.noise();
    let mut word = || match noise.below(300) {
        index @ ..200 => format!(" w{index}"),
        index => char::from_u32(0x4e00 + 5 * index as u32).into_iter().collect(),
    };
    let keywords = Vec::from_iter((0..30_000).map(|index| String::from_iter((0..2 + index % 2).map(|_| word()))));
    expect_naive(
        cx,
        Rule::default(),
        &keywords,
        CountOptions::new(),
        String::from_iter((0..30_000).map(|_| word())).as_bytes(),
    )
}
