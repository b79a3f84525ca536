//! How to install what is missing: from Debian's packages, or without root from conda-forge.

use crate::system::terms::Fix;

const USE_CONDAS_LOADER: &str = "export OPENCL_RB_LIBRARY=$CONDA_PREFIX/lib/libOpenCL.so.1";

pub fn install_tool(name: &str) -> String {
    format!("sudo apt-get install {name}")
}

pub fn install_loader() -> Fix {
    let conda = format!("conda install -c conda-forge ocl-icd && {USE_CONDAS_LOADER}");
    Fix::either(install_tool("--reinstall ocl-icd-libopencl1"), conda)
}

pub fn install_driver() -> Fix {
    Fix::either(install_tool("pocl-opencl-icd"), format!("conda install -c conda-forge pocl && {USE_CONDAS_LOADER}"))
}

pub fn install_linker() -> Fix {
    Fix::either(install_tool("--reinstall binutils gcc"), "conda install -c conda-forge binutils gcc".into())
}
