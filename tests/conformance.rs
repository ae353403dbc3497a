//! The conformance suite on every device here. What this machine lacks is reported as ignored.
//!
//! | Variable | Effect |
//! |---|---|
//! | `TWINPATH_REQUIRE_CUDA=1` | A missing GPU is a failure |
//! | `TWINPATH_DATA` | The folder that holds `half/f32_to_f16.csv` and the books in `text/` |
//! | `TWINPATH_SEED`, `TWINPATH_EFFORT` | Other random cases, and more of them |
//! | `TWINPATH_LARGE=1` | Adds the large checks |

use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use libtest_mimic::{Arguments, Failed, Trial};
use twinpath::{Backend, CpuBackend, Device, Keywords, Result, SimdLevel, Split, WordRule, f16};
use twinpath_conformance::{Options, families};

/// A device to check and its reference, or why there is none.
struct Subject {
    name: String,
    devices: Result<(Device, Device)>,
    is_required: bool,
}

fn main() -> ExitCode {
    let options = Options::new()
        .seed(number("TWINPATH_SEED").unwrap_or(0))
        .effort(number("TWINPATH_EFFORT").unwrap_or(1))
        .large(number("TWINPATH_LARGE") == Some(1));
    let mut arguments = Arguments::from_args();
    // A family fills the cores by itself, and a large check needs the memory to itself.
    arguments.test_threads.get_or_insert(1);
    let trials = cpus().into_iter().chain(gpus()).flat_map(|subject| trials(subject, &options)).collect();
    libtest_mimic::run(&arguments, trials).exit_code()
}

fn number<T: std::str::FromStr>(variable: &str) -> Option<T> {
    let text = env::var(variable).ok().filter(|text| !text.is_empty())?;
    Some(text.parse().unwrap_or_else(|_| panic!("{variable} must be a number, not `{text}`")))
}

fn cpus() -> Vec<Subject> {
    let open = |threads, level| Ok(Device::new(CpuBackend::new().with_threads(threads)?.with_simd(level)?));
    let against_plain = |name: String, threads, level| {
        let devices = open(threads, level).and_then(|device| Ok((device, open(1, SimdLevel::Portable)?)));
        Subject { name, devices, is_required: SimdLevel::available().contains(&level) }
    };
    // Each runs against one portable thread. An odd number of threads cuts the work unevenly.
    let levels = [SimdLevel::Portable, SimdLevel::Avx2, SimdLevel::Avx512];
    levels
        .into_iter()
        .zip([7, 1, 3])
        .map(|(level, threads)| against_plain(format!("cpu-{level}-x{threads}"), threads, level))
        .collect()
}

fn gpus() -> Vec<Subject> {
    match twinpath::gpus() {
        Ok(gpus) => (gpus.into_iter().enumerate())
            .map(|(index, info)| {
                let devices = Backend::Cuda(index).open().map(|device| (device, twinpath::cpu()));
                Subject { name: info.id, devices, is_required: true }
            })
            .collect(),
        Err(reason) => {
            let is_required = number("TWINPATH_REQUIRE_CUDA") == Some(1);
            vec![Subject { name: "cuda".into(), devices: Err(reason), is_required }]
        }
    }
}

fn trials(Subject { name, devices, is_required }: Subject, options: &Options) -> Vec<Trial> {
    let (device, reference) = match devices {
        Ok(devices) => devices,
        Err(reason) => {
            let name = if is_required { name } else { format!("{name} ({reason})") };
            return vec![Trial::test(name, move || Err(reason.into())).with_ignored_flag(!is_required)];
        }
    };
    let family = |family: &'static twinpath_conformance::Family| {
        let (device, reference, options) = (device.clone(), reference.clone(), options.clone());
        Trial::test(format!("{name}::{}", family.name()), move || {
            for skipped in family.run(&device, &reference, &options)?.skipped {
                eprintln!("skipped {skipped}");
            }
            Ok(())
        })
    };
    let mut trials: Vec<_> = families().iter().map(family).collect();
    let data = env::var_os("TWINPATH_DATA").filter(|folder| !folder.is_empty());
    let is_missing = data.is_none();
    let books = {
        let (device, data) = (device.clone(), data.clone());
        move || counts_in_books(&device, Path::new(&data.ok_or("TWINPATH_DATA is not set")?))
    };
    trials.push(Trial::test(format!("{name}::counts_in_books"), books).with_ignored_flag(is_missing));
    let halves = move || published_halves(&device, Path::new(&data.ok_or("TWINPATH_DATA is not set")?));
    trials.push(Trial::test(format!("{name}::published_halves"), halves).with_ignored_flag(is_missing));
    trials
}

fn published_halves(device: &Device, data: &Path) -> Result<(), Failed> {
    let path = data.join("half/f32_to_f16.csv");
    let table = fs::read_to_string(&path).map_err(|error| format!("{}: {error}", path.display()))?;
    let (mut floats, mut halves) = (Vec::new(), Vec::new());
    for line in table.lines().skip(1) {
        let (float, half) = line.split_once(',').ok_or("a line has no comma")?;
        floats.push(f32::from_bits(u32::from_str_radix(float.trim_start_matches("0x"), 16)?));
        halves.push(u16::from_str_radix(half.trim_start_matches("0x"), 16)?);
    }
    assert_eq!(floats.len(), 228);
    let cast = device.upload(&floats)?.cast::<f16>().eval()?.to_vec()?;
    for ((float, bits), from_array) in floats.into_iter().zip(halves).zip(cast) {
        for half in [from_array, twinpath::cast(float)] {
            let is_right = if float.is_nan() { half.is_nan() } else { half.to_bits() == bits };
            assert!(is_right, "{:#010x} gave {:#06x}, not {bits:#06x}", float.to_bits(), half.to_bits());
        }
    }
    Ok(())
}

/// The counts are ripgrep's.
fn counts_in_books(device: &Device, data: &Path) -> Result<(), Failed> {
    let as_written = WordRule::new().split(Split::Whitespace).case_sensitive(true);
    let cases: [(_, _, _, &[u64]); 3] = [
        ("alice_en.txt", WordRule::new(), "the alice queen rabbit project", &[1818, 403, 75, 51, 87]),
        ("alice_en.txt", as_written, "the", &[1664]),
        ("faust_de.txt", WordRule::new(), "und faust für über daß", &[918, 272, 70, 34, 106]),
    ];
    for (book, rule, keywords, expected) in cases {
        let text = fs::read(data.join("text").join(book))?;
        let counts = device.count_keywords(&Keywords::new(keywords.split(' '), &rule)?, text)?;
        assert_eq!((&*counts, counts.invalid_bytes()), (expected, 0), "{book}");
    }
    Ok(())
}
