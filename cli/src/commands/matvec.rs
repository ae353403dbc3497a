//! `twinpath matvec`

use std::path::PathBuf;

use crate::choice;
use crate::failure::Outcome;
use crate::files;
use crate::progress::Progress;
use crate::session::Session;

/// Multiply a matrix by a vector
#[derive(clap::Args)]
pub(crate) struct Matvec {
    /// An array file with two axes
    matrix: PathBuf,
    /// An array file with one axis
    vector: PathBuf,
    /// Multiply by the matrix's transpose
    #[arg(long)]
    transpose: bool,
    /// Write the result to this file, instead of printing it
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Matvec {
    pub(super) fn run(self, session: &mut Session) -> Outcome {
        let writer = self.output.as_ref().map(|path| session.create_file(path)).transpose()?;
        let progress = Progress::new("starting");
        let readers = vec![session.open_file(&self.matrix)?, session.open_file(&self.vector)?];
        let (_, arrays) = files::load(session, choice::MATVEC, readers, &progress)?;
        let (matrix, vector) = (&arrays[0], &arrays[1]);
        let product = if self.transpose {
            matrix.t().matvec(vector).map_err(|error| error.context("after --transpose"))
        } else {
            matrix.matvec(vector)
        };
        files::deliver(writer, product?, progress)
    }
}
