//! Layers of sigmoid units, trained by gradient descent on the cross-entropy of each output.

use twinpath::ndarray::Ix1;
use twinpath::{ArrayView, Device, IntoExpr, Matrix, Result, Vector, coordinate};

pub(crate) struct Layer {
    /// A row for each unit.
    pub(crate) weights: Matrix<f32>,
    pub(crate) biases: Vector<f32>,
}

pub(crate) struct Network {
    pub(crate) layers: Vec<Layer>,
}

impl Network {
    /// `sizes` are those of the input and of each layer.
    pub(crate) fn new(device: &Device, sizes: &[usize], seed: u64) -> Result<Self> {
        let layers = sizes.windows(2).zip(1..).map(|(sizes, number)| {
            let (inputs, units) = (sizes[0], sizes[1]);
            let reach = (6.0 / (inputs as f32 + units as f32)).sqrt();
            Ok(Layer {
                weights: device.uniform((units, inputs), -reach..reach, seed.wrapping_add(number))?,
                biases: device.zeros(units)?,
            })
        });
        Ok(Self { layers: layers.collect::<Result<_>>()? })
    }

    /// The last layer's sums, before its sigmoid. The greatest is the network's answer.
    pub(crate) fn scores(&self, input: ArrayView<'_, f32, Ix1>) -> Result<Vector<f32>> {
        let (last, hidden) = self.layers.split_last().expect("a network has a layer");
        let mut outputs = input.to_array()?;
        for layer in hidden {
            outputs = (layer.weights.matvec(outputs)? + &layer.biases).sigmoid().eval()?;
        }
        (last.weights.matvec(outputs)? + &last.biases).eval()
    }

    /// Gives a function that takes one step on the sample in a row.
    ///
    /// Such a step is many small operations, so it is recorded once, and replayed with each row's number.
    pub(crate) fn sample_steps<'a>(
        &'a mut self,
        inputs: &'a Matrix<f32>,
        targets: &'a Matrix<f32>,
        rate: f32,
    ) -> Result<impl FnMut(usize) -> Result<()>> {
        let arguments = (self.parameters(), inputs, targets, 0_i64);
        let mut step = inputs.device().record(arguments, |(layers, inputs, targets, row)| {
            let pick = |rows: &Matrix<f32>| {
                rows.at([row.into_expr().into_dyn(), coordinate(rows.ncols(), 0).into_dyn()])
                    .eval()?
                    .into_dimensionality()
            };
            learn_sample(layers, pick(inputs)?, pick(targets)?, rate)
        })?;
        Ok(move |row| step.run((self.parameters(), inputs, targets, row as i64)))
    }

    fn parameters(&mut self) -> Vec<(&mut Matrix<f32>, &mut Vector<f32>)> {
        self.layers.iter_mut().map(|layer| (&mut layer.weights, &mut layer.biases)).collect()
    }

    /// One step on the mean gradient of some samples, a row each.
    pub(crate) fn learn_batch(&mut self, inputs: Matrix<f32>, targets: &Matrix<f32>, rate: f32) -> Result<()> {
        let rate = rate / inputs.nrows() as f32;
        let (mut earlier, mut outputs) = (Vec::new(), inputs);
        for layer in &self.layers {
            let mut sums = outputs.matmul(layer.weights.t())?;
            sums.update(|sum| (sum + &layer.biases).sigmoid())?;
            earlier.push(std::mem::replace(&mut outputs, sums));
        }
        let mut deltas = (targets - outputs).eval()?;
        for (number, (layer, inputs)) in self.layers.iter_mut().zip(earlier).enumerate().rev() {
            let sums_below = (number > 0).then(|| deltas.matmul(&layer.weights)).transpose()?;
            layer.weights.add_matmul(rate, &deltas.t(), &inputs)?;
            let totals = deltas.along(0)?.sum()?;
            layer.biases.update(|bias| bias + rate * totals)?;
            if let Some(sums) = sums_below {
                deltas = (sums * &inputs * (1.0 - &inputs)).eval()?;
            }
        }
        Ok(())
    }
}

/// `layers` are each one's weights and biases.
fn learn_sample(
    layers: Vec<(&mut Matrix<f32>, &mut Vector<f32>)>,
    input: Vector<f32>,
    target: Vector<f32>,
    rate: f32,
) -> Result<()> {
    let (mut earlier, mut outputs) = (Vec::new(), input);
    for (weights, biases) in &layers {
        let mut sums = weights.matvec(&outputs)?;
        sums.update(|sum| (sum + &**biases).sigmoid())?;
        earlier.push(std::mem::replace(&mut outputs, sums));
    }
    // How fast the loss falls with each unit's weighted sum.
    let mut deltas = (target - outputs).eval()?;
    for (number, ((weights, biases), inputs)) in layers.into_iter().zip(earlier).enumerate().rev() {
        let sums_below = (number > 0).then(|| weights.t().matvec(&deltas)).transpose()?;
        weights.add_outer(rate, &deltas, &inputs)?;
        *biases += rate * &deltas;
        if let Some(sums) = sums_below {
            deltas = (sums * &inputs * (1.0 - &inputs)).eval()?;
        }
    }
    Ok(())
}
