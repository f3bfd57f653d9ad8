import sys


def main() -> None:
    try:  # Ctrl-C may come during the imports too
        from evidence import cli
        from evidence.system import parallel

        parallel.allow()
        cli.main()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
