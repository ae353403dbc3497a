//! `twinpath eval`

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap_lex::OsStrExt;
use twinpath::io::Operands;
use twinpath::{Backend, DeviceOptions, ErrorKind, Formula};

use crate::choice;
use crate::failure::{Failure, Outcome};
use crate::files;
use crate::output::note;
use crate::progress::Progress;
use crate::session::Session;

const LANGUAGE: &str = "\
Expressions:
  operators   + - * / // % **  < <= > >= == !=  and or not
  functions   abs sign floor ceil round trunc sqrt exp expm1 log log1p log2 log10 sigmoid
              sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc
              isnan isinf isfinite  atan2(y, x)  hypot(a, b)  logaddexp(a, b)  copysign(a, b)
              minimum(a, b)  maximum(a, b)  clip(a, low, high)  where(condition, a, b)
  complex     2j  complex(re, im)  real imag conj
  reductions  sum prod min max mean var std any all argmin argmax, with axis= and keepdims=
              var(a, ddof=1)  softmax(a, axis=-1)
  order       cumsum cumprod sort argsort median  quantile(a, q), with axis=
  matrices    a @ b  transpose(a)
  casts       bool u8 u16 u32 u64 i8 i16 i32 i64 f16 bf16 f32 f64 cf32 cf64

Example:
  twinpath eval \"sqrt(a*a + b*b)\" a=a.npy b=b.npy -o c.npy";

/// Compute an expression over array files
#[derive(clap::Args)]
#[command(after_help = LANGUAGE)]
pub(crate) struct Eval {
    /// The expression, such as "a / max(a)"
    #[arg(value_name = "EXPR", allow_hyphen_values = true, value_parser = parse_expression)]
    expression: String,
    /// A name in the expression, and the array file that it stands for
    #[arg(value_name = "NAME=FILE", value_parser = OsStringValueParser::new().try_map(parse_input))]
    inputs: Vec<(String, PathBuf)>,
    /// Write the result to this file, instead of printing it
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Match voxels by index, though the inputs' geometries differ
    #[arg(long)]
    ignore_geometry: bool,
}

/// An expression may begin with a minus, so a mistyped flag arrives here.
fn parse_expression(text: &str) -> Result<String, &'static str> {
    let flag = text.strip_prefix("--").and_then(|rest| rest.split('=').next()).unwrap_or_default();
    if flag.matches(char::is_alphabetic).count() > 1 && flag.chars().all(|c| c.is_ascii_lowercase() || c == '-') {
        return Err("there is no such flag; if this is the expression, put it in parentheses");
    }
    Ok(text.to_owned())
}

fn parse_input(argument: OsString) -> Result<(String, PathBuf), &'static str> {
    let parts = argument.split_once("=").and_then(|(name, path)| Some((name.to_str()?, path)));
    let (name, path) = parts
        .filter(|(name, path)| !name.is_empty() && !path.is_empty())
        .ok_or("write an input as in a=data.npy, and put quotes around an expression that has spaces")?;
    let unquoted = name.strip_prefix('`').and_then(|name| name.strip_suffix('`'));
    Ok((unquoted.unwrap_or(name).to_owned(), path.into()))
}

impl Eval {
    pub(super) fn run(self, session: &mut Session) -> Outcome {
        let formula = Formula::parse(&self.expression)?;
        formula.check_names(self.inputs.iter().map(|(name, _)| name)).map_err(|error| match error.kind() {
            ErrorKind::InvalidArgument => Failure::Usage(error.to_string()),
            _ => error.into(),
        })?;
        // A file with two names is read once.
        let (mut paths, mut named) = (Vec::<&Path>::new(), Vec::new());
        for (name, path) in &self.inputs {
            if !formula.names().any(|used| used == name) {
                note(format_args!("warning: the expression does not use `{name}`, so that file is not read"));
                continue;
            }
            let index = paths.iter().position(|known| known == path).unwrap_or(paths.len());
            if index == paths.len() {
                paths.push(path);
            }
            named.push((name, index));
        }
        let writer = self.output.as_ref().map(|path| session.create_file(path)).transpose()?;
        let progress = Progress::new("starting");
        let readers = paths.iter().map(|path| session.open_file(path)).collect::<Outcome<Vec<_>>>()?;
        let files = named.iter().map(|&(name, index)| (name, &readers[index]));
        let operands = Operands::new(&formula, files, &DeviceOptions::new().threads(1).open(Backend::Cpu)?);
        if !self.ignore_geometry {
            let advice = "bring one onto the other's voxels with `twinpath volume resample --like`, or match voxels by \
                          index all the same with --ignore-geometry";
            operands.check_geometry().map_err(|error| Failure::Failed(format!("{error}\n{advice}")))?;
        }
        let (device, arrays) = files::load(session, choice::ADD, readers, &progress)?;
        let result = formula.eval(&device, named.into_iter().map(|(name, index)| (name, arrays[index].view())))?;
        drop(arrays);
        files::deliver(writer.map(|writer| writer.with_metadata(operands.metadata_for(&result))), result, progress)
    }
}
