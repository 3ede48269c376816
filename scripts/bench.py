"""mpc bench: the speed, traffic and memory of the main workloads."""

from _twoparty_scripts.benchmarks.command import main

if __name__ == "__main__":
    main()
