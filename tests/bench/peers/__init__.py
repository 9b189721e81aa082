"""zfab beside testpmd, Open vSwitch and the Linux bridge: what `./dev bench` runs."""
