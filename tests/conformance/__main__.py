from tests.conformance import CASES, FOLDER, write

for name in CASES:
    if not (FOLDER / name).exists():
        write(name, FOLDER / name)
