use twinpath::ndarray::{Array1, Array2, ArrayView1};

use super::*;

fn devices() -> Vec<Device> {
    let gpus = (0..twinpath::gpus().map_or(0, |gpus| gpus.len())).map(Backend::Cuda);
    [Backend::Cpu].into_iter().chain(gpus).map(|backend| backend.open().unwrap()).collect()
}

/// Each layer's weights, then its biases, all in one list.
fn parameters(network: &Network) -> Outcome<Vec<f64>> {
    let mut all = Vec::new();
    for layer in &network.layers {
        all.extend(layer.weights.to_vec()?.into_iter().chain(layer.biases.to_vec()?).map(f64::from));
    }
    Ok(all)
}

const SIZES: [usize; 4] = [5, 4, 6, 3];

/// The mean cross-entropy, in plain f64.
fn loss(parameters: &[f64], inputs: &Array2<f32>, targets: &Array2<f32>) -> f64 {
    let of_sample = |(input, target): (ArrayView1<'_, f32>, ArrayView1<'_, f32>)| {
        let (mut rest, mut values) = (parameters.iter().copied(), input.mapv(f64::from));
        for &units in &SIZES[1..] {
            let weights = Array2::from_shape_simple_fn((units, values.len()), || rest.next().unwrap());
            let biases = Array1::from_iter(rest.by_ref().take(units));
            values = (weights.dot(&values) + biases).mapv(|sum| 1.0 / (1.0 + (-sum).exp()));
        }
        values
            .iter()
            .zip(target)
            .map(|(y, &t)| -f64::from(t) * y.ln() - f64::from(1.0 - t) * (1.0 - y).ln())
            .sum::<f64>()
    };
    inputs.outer_iter().zip(targets.outer_iter()).map(of_sample).sum::<f64>() / inputs.nrows() as f64
}

#[test]
fn a_step_follows_the_finite_differences_of_the_loss() -> Outcome {
    for (device, rows) in devices().iter().flat_map(|device| [(device, 1), (device, 7)]) {
        let (inputs, targets) = (device.uniform((rows, 5), -2.0..2.0, 8)?, device.uniform((rows, 3), 0.0..1.0, 9)?);
        let samples = (inputs.to_ndarray()?, targets.to_ndarray()?);
        let mut network = Network::new(device, &SIZES, 1)?;
        network.layers.iter_mut().try_for_each(|layer| layer.biases.fill_uniform(-1.0..1.0, 5))?;
        let before = parameters(&network)?;
        match rows {
            1 => network.sample_steps(&inputs, &targets, 0.5)?(0)?,
            _ => network.learn_batch(inputs, &targets, 0.5)?,
        }
        for (index, after) in parameters(&network)?.into_iter().enumerate() {
            let nudged = |nudge: f64| {
                let mut parameters = before.clone();
                parameters[index] += nudge;
                loss(&parameters, &samples.0, &samples.1)
            };
            let (slope, followed) = ((nudged(1e-5) - nudged(-1e-5)) / 2e-5, (before[index] - after) / 0.5);
            assert!(
                (slope - followed).abs() < 1e-6,
                "{device}, {rows} rows, parameter {index}: {followed}, not {slope}"
            );
        }
    }
    Ok(())
}

#[test]
fn training_gives_the_same_bits_on_every_device() -> Outcome {
    ["--batch=1", "--batch=32"].into_iter().try_for_each(same_bits_with)
}

fn same_bits_with(batch: &str) -> Outcome {
    let trained = |device: &Device| {
        let (inputs, targets) = (device.uniform((50, 300), 0.0..1.0, 1)?, device.uniform((50, 10), 0.0..1.0, 2)?);
        let mut network = Network::new(device, &[300, 130, 10], 3)?;
        train(&mut network, &inputs, &targets, 50, 0.1, &Options::parse_from(["train", "-", "--epochs=2", batch]))?;
        parameters(&network)
    };
    let plain = trained(&Device::new(twinpath::CpuBackend::new().with_simd(twinpath::SimdLevel::Portable)?))?;
    for device in devices() {
        assert!(trained(&device)? == plain, "{device}");
    }
    Ok(())
}

fn read(text: &str, has_header: bool) -> Outcome<Table> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(text.as_bytes())?;
    Table::read(file.path(), has_header)
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() -> Outcome {
    let classes = vec!["007".to_owned(), "1.50".to_owned()];
    let table = Table { values: vec![1.5, -2.0, 3.0, 4e3], features: 2, labels: vec![1, 0], classes };
    let plain = "1.5,-2,1.50\n3,4e3,007\n";
    for text in [
        plain,
        "\u{FEFF}Results\r\n\r\nx,y,label\r\n 1.5 ,\"-2\",1.50,\r\n,,,\r\n3,4000,007,",
        "x;y;label\r1,5;-2;1.50\r3;4000;007\r",
    ] {
        assert_eq!(read(text, false)?, table);
    }
    assert_eq!(read(&format!("0,1,2\n{plain}"), true)?, table);
    Ok(())
}

#[test]
fn a_bad_row_is_named() {
    let error = |text| read(text, false).unwrap_err().to_string();
    assert_eq!(error("x,y,label\n1,2,\n"), "row 1 has no label");
    assert_eq!(error("1,a\n#N/A,b\n"), "row 2: `column_1` is missing or not finite");
    assert_eq!(error("1,NaN,a\n"), "row 1: `column_2` is missing or not finite");
    assert!(error("1,2,a\nmany,2,a\n").contains("\"many\" in row 2 (line 2) is not a number"));
}
