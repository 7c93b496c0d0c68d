//! Converts lines of `CODE X Y` on standard input to `LONGITUDE LATITUDE IS_IN_AREA`, for
//! `compare_with_proj.py`. An unsupported code gives an empty line.

use hectad_records::Projection;

fn convert_line(line: &str) -> Option<String> {
    let mut words = line.split(' ');
    let projection = Projection::from_epsg(words.next()?.parse().ok()?)?;
    let position: [f64; 2] = [words.next()?.parse().ok()?, words.next()?.parse().ok()?];
    let position = position.map(|length| length * projection.metres_per_unit());
    let [longitude, latitude] = projection.unproject(position).unwrap_or([f64::NAN; 2]);
    Some(format!(
        "{longitude} {latitude} {}",
        projection.contains(position)
    ))
}

fn main() -> std::io::Result<()> {
    for line in std::io::stdin().lines() {
        println!("{}", convert_line(&line?).unwrap_or_default());
    }
    Ok(())
}
