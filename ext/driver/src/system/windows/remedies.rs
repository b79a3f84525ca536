//! How to install what is missing. A GPU's driver brings the loader with it, and so does Intel's runtime for CPUs.

use crate::system::terms::Fix;

pub fn install_tool(name: &str) -> String {
    format!("install {name}, and put it on the PATH")
}

pub fn install_loader() -> Fix {
    install_driver()
}

pub fn install_driver() -> Fix {
    Fix::either(
        "install the GPU's driver from its maker, or Intel's CPU Runtime for OpenCL Applications".into(),
        "conda install -c conda-forge intel-opencl-rt".into(),
    )
}

pub fn install_linker() -> Fix {
    install_driver()
}
