use twinpath::{Result, coordinate, f16};

use crate::on_each_device;

#[test]
fn small_arrays_print_whole() {
    on_each_device(|device| {
        assert_eq!(device.upload(&[1.0_f32, -0.0, f32::NAN, 1e30])?.to_string(), "[1.0, -0.0, NaN, 1e30]");
        assert_eq!(device.upload(&[[1, -20], [300, 4]])?.to_string(), "[[  1, -20],\n [300,   4]]");
        assert_eq!(device.upload(&[true, false])?.to_string(), "[true, false]");
        assert_eq!(format!("{:.2}", device.upload(&[f16::from_f32(0.5)])?), "[0.50]");
        assert_eq!(device.upload(&[1, 2])?.sum()?.to_string(), "3");
        assert_eq!(device.zeros::<u8, _>((0, 3))?.to_string(), "[]");
        Ok(())
    });
}

#[test]
fn large_arrays_are_cut_short() {
    on_each_device(|device| {
        let numbers = device.eval(coordinate(1000, 0))?;
        assert_eq!(numbers.to_string(), "[0, 1, 2, …, 997, 998, 999]");
        let rows = "[[  0,   1],\n [  2,   3],\n [  4,   5],\n …,\n [994, 995],\n [996, 997],\n [998, 999]]";
        assert_eq!(numbers.reshape((500, 2))?.to_string(), rows);
        // Downloading all of this would take terabytes.
        assert_eq!(device.upload(&[7])?.broadcast(1 << 40)?.to_string(), "[7, 7, 7, …, 7, 7, 7]");
        assert_eq!(device.upload(&[7])?.broadcast(vec![2; 30])?.to_string(), "[…]");
        Ok(())
    });
}

#[test]
fn debug_names_the_type_the_shape_and_the_device() -> Result<()> {
    let matrix = twinpath::cpu().upload(&[[1_u8, 2, 3], [4, 5, 6]])?;
    assert_eq!(format!("{matrix:?}"), "u8 2×3 on cpu:\n[[1, 2, 3],\n [4, 5, 6]]");
    assert_eq!(format!("{:?}", matrix.row(1)?), "u8 [3] on cpu: [4, 5, 6]");
    assert_eq!(format!("{:?}", &matrix + 1), "Expr(u8 2×3, 3 steps)");
    Ok(())
}
