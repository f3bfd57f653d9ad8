"""What differs between operating systems: the `interface`, and one file for each system."""

import sys

from evidence.system.hosts.interface import Host

if sys.platform == "linux":
    from evidence.system.hosts.linux import Linux as _This
elif sys.platform == "darwin":
    from evidence.system.hosts.macos import MacOS as _This
elif sys.platform == "win32":
    from evidence.system.hosts.windows import Windows as _This
else:
    _This = Host

HOST: Host = _This()
