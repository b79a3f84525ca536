//! How to install what is missing. The framework comes with the system, but a virtual machine may give it no device.

use crate::system::terms::Fix;

pub fn install_tool(name: &str) -> String {
    format!("brew install {name}")
}

pub fn install_loader() -> Fix {
    install_driver()
}

pub fn install_driver() -> Fix {
    "conda install -c conda-forge pocl && export OPENCL_RB_LIBRARY=$CONDA_PREFIX/lib/libOpenCL.dylib".to_owned().into()
}

pub fn install_linker() -> Fix {
    "xcode-select --install".to_owned().into()
}
