"""Prints what setup.cfg requires, in a form that `pip install -r` takes."""

import argparse
import configparser
import pathlib

parser = argparse.ArgumentParser()
parser.add_argument("extras", nargs="*")
parser.add_argument("--lowest", action="store_true", help="pin each to the floor that it states")
parser.add_argument("--without", help="leave this one out")
args = parser.parse_args()

config = configparser.ConfigParser()
config.read(pathlib.Path(__file__).parent.parent / "setup.cfg")
sections = [config["options.extras_require"][extra] for extra in args.extras]
for requirement in " ".join((config["options"]["install_requires"], *sections)).split():
    if requirement.partition(">=")[0] != args.without:
        print(requirement.replace(">=", "==") if args.lowest else requirement)
