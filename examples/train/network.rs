//! Layers of sigmoid units, trained by gradient descent on the cross-entropy of each output.

use twinpath::ndarray::Ix1;
use twinpath::{ArrayView, Device, Matrix, Result, Vector};

pub(crate) struct Layer {
    /// A row for each unit.
    pub(crate) weights: Matrix<f32>,
    pub(crate) biases: Vector<f32>,
    /// For the latest sample, so that a step allocates nothing.
    outputs: Vector<f32>,
    /// Likewise: how fast the loss falls with each unit's weighted sum.
    deltas: Vector<f32>,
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
                outputs: device.zeros(units)?,
                deltas: device.zeros(units)?,
            })
        });
        Ok(Self { layers: layers.collect::<Result<_>>()? })
    }

    /// The last layer's sums, before its sigmoid. The greatest is the network's answer.
    pub(crate) fn scores(&mut self, input: ArrayView<'_, f32, Ix1>) -> Result<Vector<f32>> {
        let last = self.forward(&input)?;
        (&last.outputs + &last.biases).eval()
    }

    /// Gives the last layer, whose outputs still lack their bias and sigmoid.
    fn forward(&mut self, input: &ArrayView<'_, f32, Ix1>) -> Result<&mut Layer> {
        let (last, hidden) = self.layers.split_last_mut().expect("a network has a layer");
        let mut input = input.clone();
        for Layer { weights, biases, outputs, .. } in hidden {
            outputs.assign_matvec(weights, &input)?;
            outputs.update(|sum| (sum + &*biases).sigmoid())?;
            input = outputs.view();
        }
        last.outputs.assign_matvec(&last.weights, &input)?;
        Ok(last)
    }

    /// One step on one sample.
    pub(crate) fn learn_sample(
        &mut self,
        input: ArrayView<'_, f32, Ix1>,
        target: ArrayView<'_, f32, Ix1>,
        rate: f32,
    ) -> Result<()> {
        let last = self.forward(&input)?;
        last.deltas.assign(target - (&last.outputs + &last.biases).sigmoid())?;
        let mut layers = &mut self.layers[..];
        while let [earlier @ .., layer] = layers {
            if let Some(Layer { outputs, deltas, .. }) = earlier.last_mut() {
                deltas.assign_matvec(&layer.weights.t(), &layer.deltas)?;
                deltas.update(|sum| sum * &*outputs * (1.0 - &*outputs))?;
            }
            let input = earlier.last().map_or(input.clone(), |below| below.outputs.view());
            layer.weights.add_outer(rate, &layer.deltas, &input)?;
            layer.biases.update(|bias| bias + rate * &layer.deltas)?;
            layers = earlier;
        }
        Ok(())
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
