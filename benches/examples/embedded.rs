//! Runs the project in a folder through the library, as a host program would.

use regather::{BoxError, Pipeline};

fn main() -> Result<(), BoxError> {
    let folder = std::env::args_os().nth(1).ok_or("usage: embedded FOLDER")?;
    Pipeline::builder().project(folder).build()?.run()?;
    Ok(())
}
