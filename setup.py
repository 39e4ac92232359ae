"""Maps the two source folders into one package."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages("backend"), "hatstand.frontend"],
    package_dir={"hatstand": "backend/hatstand", "hatstand.frontend": "frontend"},
)
