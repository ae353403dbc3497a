//! Random expressions, held against a model that goes row by row in plain Rust.

use std::ops::Range;

use fastrand::Rng;
use twinpath::arrow::arrow_array::RecordBatch;
use twinpath::arrow::arrow_schema::DataType;
use twinpath::backend::order;
use twinpath::{Device, ErrorKind, Result, Scalar};

use crate::data::{TYPES, assert_same, column, cut, plan, random_column, scalars, streamed};

/// An expression's text, and what it must give.
#[derive(Clone)]
struct Term<T> {
    text: String,
    rows: Vec<Option<T>>,
    /// Whether no column stands outside a reduction, so that a further reduction has one term.
    is_scalar: bool,
    /// For each row, whether it makes the expression an error.
    fails: Vec<bool>,
}

impl<T: Copy> Term<T> {
    /// `form` has a `#` for the operand, here and below.
    fn map<U>(self, form: &str, function: impl Fn(T) -> U) -> Term<U> {
        let rows = self.rows.iter().map(|row| row.map(&function)).collect();
        Term { text: form.replacen('#', &self.text, 1), rows, is_scalar: self.is_scalar, fails: self.fails }
    }

    /// Failures count only in the rows where `condition` has one of these values.
    fn only_where(mut self, condition: &Term<bool>, values: &[Option<bool>]) -> Self {
        self.fails.iter_mut().zip(&condition.rows).for_each(|(fails, row)| *fails &= values.contains(row));
        self
    }

    fn zip<U: Copy, V>(
        self,
        form: &str,
        other: Term<U>,
        function: impl Fn(Option<T>, Option<U>) -> Option<V>,
    ) -> Term<V> {
        Term {
            text: form.replacen('#', &self.text, 1).replacen('#', &other.text, 1),
            rows: self.rows.iter().zip(other.rows).map(|(&left, right)| function(left, right)).collect(),
            is_scalar: self.is_scalar && other.is_scalar,
            fails: self.fails.iter().zip(other.fails).map(|(left, right)| left | right).collect(),
        }
    }

    fn strict<V>(self, form: &str, other: Self, function: impl Fn(T, T) -> V) -> Term<V> {
        self.zip(form, other, |left, right| Some(function(left?, right?)))
    }

    fn reduce<U: Copy>(self, name: &str, function: impl Fn(&[Option<T>]) -> Option<U>) -> Term<U> {
        let terms = if self.is_scalar { &self.rows[..self.rows.len().min(1)] } else { &self.rows };
        let (rows, fails) = (vec![function(terms); self.rows.len()], vec![self.fails.contains(&true); self.rows.len()]);
        Term { text: format!("{name}({})", self.text), rows, is_scalar: true, fails }
    }
}

impl Term<Option<i64>> {
    /// A valid row with no value is a failure.
    fn checked(mut self) -> Term<i64> {
        self.fails.iter_mut().zip(&self.rows).for_each(|(fails, row)| *fails |= *row == Some(None));
        self.map("#", Option::unwrap_or_default)
    }
}

/// `and` or `or`, for which a false or a true decides alone.
fn kleene(left: Term<bool>, form: &str, right: Term<bool>, decisive: bool) -> Term<bool> {
    let right = right.only_where(&left, &[None, Some(!decisive)]);
    left.zip(form, right, |left, right| match (left, right) {
        _ if left == Some(decisive) || right == Some(decisive) => Some(decisive),
        _ => left.and(right),
    })
}

fn choose<T: Copy>(condition: Term<bool>, if_true: Term<T>, if_false: Term<T>) -> Term<T> {
    let if_false = if_false.only_where(&condition, &[Some(false), None]);
    let both = if_true
        .only_where(&condition, &[Some(true)])
        .zip("#, #", if_false, |if_true, if_false| Some((if_true, if_false)));
    condition.zip("where(#, #)", both, |condition, both| if condition == Some(true) { both?.0 } else { both?.1 })
}

fn sum(terms: &[Option<f64>]) -> f64 {
    order::sum(&terms.iter().map(|term| term.unwrap_or(0.0)).collect::<Vec<_>>())
}

fn mean(terms: &[Option<f64>]) -> Option<f64> {
    let count = terms.iter().flatten().count();
    (count > 0).then(|| sum(terms) / count as f64)
}

fn greater(left: f64, right: f64) -> f64 {
    if left.is_nan() || right.is_nan() { f64::NAN } else { std::cmp::max_by(left, right, f64::total_cmp) }
}

/// Holds the columns that an expression may read.
#[derive(Default)]
struct Model {
    rng: Rng,
    integers: Vec<Term<i64>>,
    floats: Vec<Term<f64>>,
    bools: Vec<Term<bool>>,
}

impl Model {
    /// 0 is a column.
    fn form(&mut self, depth: u32, forms: usize) -> usize {
        if depth == 0 { 0 } else { self.rng.usize(..forms) }
    }

    fn integer(&mut self, depth: u32) -> Term<i64> {
        let below = depth.saturating_sub(1);
        match self.form(depth, 13) {
            0 => self.rng.choice(&self.integers).unwrap().clone(),
            1 => self.integer(below).strict("(# + #)", self.integer(below), i64::checked_add).checked(),
            2 => self.integer(below).strict("(# * #)", self.integer(below), i64::checked_mul).checked(),
            3 => self.integer(below).strict("minimum(#, #)", self.integer(below), i64::min),
            4 => self.integer(below).map("clip(#, 1, 5)", |value| value.clamp(1, 5)),
            5 => self
                .float(below)
                .map("i64(#)", |value| i64::try_from(value as i128).ok().filter(|_| !value.is_nan()))
                .checked(),
            6 => self.integer(below).reduce("min", |terms| terms.iter().flatten().copied().min()),
            8 => {
                self.integer(below).strict("(# % (abs(i8(clip(#, -9, 9))) + 1))", self.integer(below), |left, right| {
                    left.rem_euclid(right.clamp(-9, 9).abs() + 1)
                })
            }
            9 => {
                let first = self.integer(below);
                let second = self.integer(below).only_where(&first.clone().map("", |_| true), &[None]);
                first.zip("coalesce(#, #)", second, Option::or)
            }
            10 => self.integer(below).reduce("argmin", |terms| {
                let least = terms.iter().flatten().min()?;
                terms.iter().position(|term| term.as_ref() == Some(least)).map(|row| row as i64)
            }),
            7 => self
                .bool(below)
                .reduce("sum", |terms| Some(terms.iter().flatten().filter(|&&term| term).count() as i64)),
            _ => choose(self.bool(below), self.integer(below), self.integer(below)),
        }
    }

    fn float(&mut self, depth: u32) -> Term<f64> {
        let below = depth.saturating_sub(1);
        match self.form(depth, 12) {
            0 => self.rng.choice(&self.floats).unwrap().clone(),
            1 | 2 => self.float(below).strict("(# - #)", self.float(below), |left, right| left - right),
            3 => self.integer(below).strict("(# / #)", self.integer(below), |left, right| left as f64 / right as f64),
            4 => self.float(below).strict("maximum(#, #)", self.float(below), greater),
            5 => self.float(below).map("sqrt(#)", f64::sqrt),
            6 => self.float(below).reduce("sum", |terms| Some(sum(terms))),
            7 => self.float(below).reduce("mean", mean),
            8 => self.integer(below).map("#", |value| value as f64).reduce("mean", mean),
            9 => self.float(below).reduce("max", |terms| terms.iter().flatten().copied().reduce(greater)),
            _ => choose(self.bool(below), self.float(below), self.float(below)),
        }
    }

    fn bool(&mut self, depth: u32) -> Term<bool> {
        let below = depth.saturating_sub(1);
        match self.form(depth, 11) {
            0 => self.rng.choice(&self.bools).unwrap().clone(),
            1 | 2 => kleene(self.bool(below), "(# and #)", self.bool(below), false),
            3 => kleene(self.bool(below), "(# or #)", self.integer(below).map("#", |value| value != 0), true),
            4 => self.bool(below).map("(not #)", |value| !value),
            5 => self.float(below).strict("(# <= #)", self.float(below), |left, right| left <= right),
            6 => {
                let (middle, high) = (self.integer(below), self.integer(below));
                let is_above = middle.clone().map("", |value| 0 < value);
                kleene(is_above, "(0 < ##)", middle.strict("# < #", high, |middle, high| middle < high), false)
            }
            7 => kleene(self.bool(below), "(# or #)", self.bool(below), true),
            8 => {
                let value = self.float(below);
                value.clone().zip("isnull(#)", value, |value, _| Some(value.is_none()))
            }
            9 => self.bool(below).reduce("all", |terms| Some(!terms.contains(&Some(false)))),
            _ => choose(self.bool(below), self.bool(below), self.bool(below)),
        }
    }

    fn add_input(&mut self, name: &str, data_type: &DataType, rows: Vec<Option<Scalar>>) {
        let column = Term { text: name.to_owned(), fails: vec![false; rows.len()], rows, is_scalar: false };
        match data_type {
            DataType::Boolean => self.bools.push(column.map("#", Scalar::cast)),
            DataType::UInt64 => {
                self.integers.push(column.map("i64(minimum(#, 999))", |value| value.cast::<u64>().min(999) as i64))
            }
            _ if data_type.is_integer() => self.integers.push(column.map("#", Scalar::cast)),
            _ => self.floats.push(column.map("f64(#)", Scalar::cast)),
        }
    }
}

pub(crate) fn agrees(device: &Device, seeds: Range<u64>) -> Result<()> {
    for seed in seeds {
        let mut rng = Rng::with_seed(seed);
        let rows = [rng.usize(..4), rng.usize(..200), rng.usize(4000..4200), rng.usize(..14_000)][rng.usize(..4)];
        let mut model = Model { rng: rng.fork(), ..Model::default() };
        let mut columns = Vec::new();
        for kinds in [0..8, 0..8, 8..11, 8..11, 11..12, 11..12] {
            let (name, data_type) = (format!("c{}", columns.len()), &TYPES[rng.usize(kinds)]);
            let share_of_nulls = [0.0, 0.0, 0.001, 0.3, 0.3, 0.6, 1.0][rng.usize(..7)];
            let array = random_column(&mut rng, data_type, rows, share_of_nulls);
            model.add_input(&name, data_type, scalars(&array));
            columns.push((name, array, true));
        }
        let whole = RecordBatch::try_from_iter_with_nullable(columns).unwrap();

        let (mut texts, mut expected, mut fails) = (Vec::new(), Vec::new(), false);
        for name in ["x", "y", "z"] {
            let depth = rng.u32(1..5);
            let (data_type, term) = match rng.usize(..3) {
                0 => (DataType::Int64, model.integer(depth).map("i64(#)", Scalar::from)),
                1 => (DataType::Float64, model.float(depth).map("#", Scalar::from)),
                _ => (DataType::Boolean, model.bool(depth).map("#", Scalar::from)),
            };
            model.add_input(name, &data_type, term.rows.clone());
            fails |= term.fails.contains(&true);
            texts.push(format!("{name} = {}", term.text));
            expected.push((name, term.rows));
        }

        let plan = plan(&whole, &texts.iter().map(String::as_str).collect::<Vec<_>>())?;
        let longest = rng.usize(rows / 20 + 1..rows + 2);
        let batches = cut(&mut rng, &whole, longest);
        // The limit makes chunks of a leaf or less.
        device.set_memory_limit(rng.bool().then_some(1 << 20))?;
        let ways = [
            ("whole", plan.run(device, &whole).map(|result| vec![result])),
            ("in batches", plan.run_all(device, &batches)),
            ("streamed", streamed(device, &plan, &batches)),
        ];
        for (way, results) in ways {
            if fails {
                let kind = results.err().map(|error| error.kind());
                assert_eq!(kind, Some(ErrorKind::Arithmetic), "{texts:?}, {way}, with seed {seed}");
                continue;
            }
            let results = results.map_err(|error| error.context(format_args!("{texts:?}, {way}, with seed {seed}")))?;
            for (name, rows) in &expected {
                assert_same(&column(&results, name), rows, &format!("`{name}` of {texts:?}, {way}, with seed {seed}"));
            }
        }
    }
    Ok(())
}
