"""For Spack 1.0 or later: spack repo add packaging/spack/spack_repo/ferry && spack install ferry"""

import re
from pathlib import Path

from spack.package import depends_on, license, requires, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage

CHECKOUT = Path(__file__).resolve().parents[6]


def checkout_version() -> str:
    header = (CHECKOUT / "include/ferry/version.h").read_text()
    return ".".join(re.findall(r"#define FERRY_VERSION_[A-Z]+ (\d+)", header))


class Ferry(CMakePackage):
    """Gets data to and between CPUs and GPUs. This recipe builds the main branch of the checkout
    that holds it."""

    git = CHECKOUT.as_uri()

    license("Apache-2.0")

    version(checkout_version(), branch="main")

    variant("cuda", default=False, description="Build the CUDA backend")
    variant("opencl", default=True, description="Build the OpenCL backend")
    variant("drm", default=True, description="Ask libdrm for the GPUs' kernel drivers")
    variant("uring", default=True, description="Run transfers on io_uring")
    variant("fortran", default=False, description="Build the Fortran binding")

    requires("platform=linux")

    depends_on("c", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("cmake@3.21:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("hwloc@2.1:")
    depends_on("jansson")
    depends_on("zlib-api")
    depends_on("libdrm", when="+drm")
    depends_on("liburing@2.1:", when="+uring")
    depends_on("opencl-c-headers", type="build", when="+opencl")
    # Not linked, but NVRTC is loaded at run time, through the search path that Spack links in.
    depends_on("cuda", when="+cuda")

    def cmake_args(self) -> "list[str]":  # quoted, since Spack runs on Python 3.6 too
        switches = ("cuda", "opencl", "drm", "uring")
        return [
            *(self.define_from_variant(f"FERRY_WITH_{name.upper()}", name) for name in switches),
            self.define_from_variant("FERRY_FORTRAN", "fortran"),
            self.define("FERRY_EXAMPLES", False),
            self.define("FERRY_TESTS", False),
        ]
