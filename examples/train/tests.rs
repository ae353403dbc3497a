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
            1 => network.learn_sample(inputs.row(0)?, targets.row(0)?, 0.5)?,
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
fn single_samples_give_the_same_bits_on_every_device() -> Outcome {
    let trained = |device: &Device| {
        let (inputs, targets) = (device.uniform((50, 300), 0.0..1.0, 1)?, device.uniform((50, 10), 0.0..1.0, 2)?);
        let mut network = Network::new(device, &[300, 130, 10], 3)?;
        train(&mut network, &inputs, &targets, 50, 0.1, &Options::parse_from(["train", "-", "--epochs=2"]))?;
        parameters(&network)
    };
    let plain = trained(&Device::new(twinpath::CpuBackend::new().with_simd(twinpath::SimdLevel::Portable)?))?;
    for device in devices() {
        assert!(trained(&device)? == plain, "{device}");
    }
    Ok(())
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() -> Outcome {
    let classes = vec!["007".to_owned(), "café".to_owned()];
    let table = Table { values: vec![1.5, -2.0, 3.0, 4e3], features: 2, labels: vec![1, 0], classes };
    let plain = "1.5,-2,café\n3,4e3,007\n";
    for bytes in [
        plain.into(),
        "\u{FEFF}Results\r\n\r\nx,y,label\r\n 1.5 ,\"-2\",café,\r\n,,,\r\n# note\r\n3,4000,007,".into(),
        "x;y;label\r1,5;-2;café\r3;4000;007\r".into(),
        format!("\u{FEFF}{}", plain.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        assert_eq!(Table::parse(&table::decode(bytes)?, false)?, table);
    }
    assert_eq!(Table::parse(&format!("0,1,2\n{plain}"), true)?, table);
    Ok(())
}

#[test]
fn a_bad_row_is_named() {
    let error = |text| Table::parse(text, false).unwrap_err().to_string();
    assert_eq!(error("1,2,a\r\n\r\n3,b\r\n"), "line 3 has 2 values, but line 1 has 3");
    assert_eq!(error("x,y,label\n1,2,\n"), "line 2 has 2 values, but line 1 has 3");
    assert_eq!(error("1,a\n#N/A,b\n"), "line 2, column 1: `#N/A` is not a finite number such as -1234.5");
    let message = "line 2 has a point in a number, and line 1 a comma; use one decimal mark, and none for thousands";
    assert_eq!(error("0,5;a\n1.234;b\n"), message);
    assert_eq!(error("1,NaN,a\n"), "line 1, column 2: `NaN` is not a finite number such as -1234.5");
    assert_eq!(error("1,2,a\n\"1,234\",2,a\n"), "line 2, column 1: `1,234` is not a finite number such as -1234.5");
}
