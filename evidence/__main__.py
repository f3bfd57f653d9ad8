import gc
import sys


def main() -> None:
    try:  # Ctrl-C may come during the imports too
        from evidence.system import parallel, startup

        startup.prepare(sys.argv[1:])
        from evidence import cli

        parallel.allow()
        cli.main()
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # or Python would search all that was imported for garbage as it ends


if __name__ == "__main__":
    main()
