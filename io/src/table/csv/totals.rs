//! Noticing totals and notes below the data.

use super::number::{self, is_number, is_word};
use super::rows::Rows;

/// In lower case, with `|` between them.
const LABELS: &str = "total|totals|grand total|subtotal|sum|summe|gesamt|gesamtsumme|gesamtergebnis|insgesamt|totaal|\
    eindtotaal|totale|totale complessivo|total général|totaux|somme|total general|total geral|totales|suma|soma|somma|\
    summa|totalt|i alt|yhteensä|razem|celkem|összesen|toplam|jumlah|tổng cộng|σύνολο|итого|всего|разом|المجموع|\
    الإجمالي|סה\"כ|कुल|รวม|合计|总计|合計|總計|総計|합계|총계";

/// The start of what may be a footer: a row with a telling label or with none, or a note that stands apart.
pub(super) struct Suspect {
    pub(super) line: u64,
    /// With the notes below it.
    pub(super) rows: usize,
    /// Each column that must be added up to tell, and the row's number there with a decimal point and with a comma.
    pub(super) to_check: Option<Vec<(usize, [f64; 2])>>,
    /// The empty label may be a missing value, and then one column may add up by chance.
    needs_all: bool,
}

impl Suspect {
    pub(super) fn among(rows: &Rows) -> Option<Self> {
        let values = |row| (0..rows.cells(row).len()).map(move |column| rows.value(row, column));
        let is_note = |&row: &usize| values(row).skip(1).all(<[u8]>::is_empty) && is_word(rows.value(row, 0));
        let last = rows.len().checked_sub(1)?;
        let row = (last.saturating_sub(8)..=last).rfind(|row| !is_note(row)).unwrap_or(last);
        let label = String::from_utf8_lossy(values(row).find(|it| is_word(it)).unwrap_or_default()).to_lowercase();
        let label = label.trim_matches(|c: char| !c.is_alphanumeric());
        let is_total = |words: &str| LABELS.split('|').any(|total| total == words);
        let (is_blank, is_apart) = (rows.value(row, 0).is_empty(), |row| rows.line(row + 1) > rows.line(row) + 1);
        let (start, needs_all) = (|row| (rows.line(row), rows.len() - row), label.is_empty() && !is_blank);
        let numbers = values(row).enumerate().filter(|(_, it)| is_number(it)).map(|(at, it)| (at, both_ways(it)));
        let lacks_label = label.is_empty() && (is_blank || values(row.saturating_sub(1)).any(is_word));
        let ((line, rows), to_check) = match () {
            () if is_total(label) && values(row).find(|it| !it.is_empty()).is_some_and(is_word) => (start(row), None),
            () if (1..last).contains(&row) && is_apart(row) && !is_apart(row - 1) => (start(row + 1), None),
            () if lacks_label || label.split(' ').any(is_total) => (start(row), Some(numbers.collect())),
            () => return None,
        };
        Some(Self { line, rows, to_check, needs_all })
    }

    /// For each column to check, the sums over those of `rows` that are above it; and how many these are.
    pub(super) fn sums(&self, rows: &Rows) -> (Vec<[f64; 2]>, usize) {
        let above = (0..rows.len()).take_while(|&row| rows.line(row) < self.line).count();
        let add = |sums: [f64; 2], number: [f64; 2]| [sums[0] + number[0], sums[1] + number[1]];
        let sum = |&(at, _): &(usize, _)| (0..above).map(|row| both_ways(rows.value(row, at))).fold([0.0; 2], add);
        (self.to_check.iter().flatten().map(sum).collect(), above)
    }

    /// Takes the [`sums`](Self::sums) of each chunk. The values may have been rounded after they were added.
    pub(super) fn is_footer(&self, chunks: &[(Vec<[f64; 2]>, usize)]) -> bool {
        let Some(numbers) = &self.to_check else { return true };
        let sum = |at: usize, way: usize| chunks.iter().map(|(sums, _)| sums[at][way]).sum::<f64>();
        let is_sum = |at, way: usize| (sum(at, way) / numbers[at].1[way] - 1.0).abs() < 1e-3;
        let matches = (0..numbers.len()).filter(|&at| is_sum(at, 0) || is_sum(at, 1)).count();
        let rows: usize = chunks.iter().map(|(_, rows)| rows).sum();
        rows > 1 && matches > 0 && (matches == numbers.len() || !self.needs_all)
    }
}

/// Zero where it is no finite number.
fn both_ways(value: &[u8]) -> [f64; 2] {
    let read = |mark| number::form(value, mark).and_then(|_| number::parse::<f64>(value, mark, &mut Vec::new()));
    [b'.', b','].map(|mark| read(mark).filter(|number| number.is_finite()).unwrap_or(0.0))
}
