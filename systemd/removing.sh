#!/bin/sh
# Stops the services while the program that writes the safe values is still there, unless this is an upgrade.
# The accounts stay, and so does everything in /var/lib: no package owns a journal.
set -e
if [ "$1" = remove ] || [ "$1" = 0 ]; then
	if [ -d /run/systemd/system ]; then
		systemctl stop 'flyballd@*.service' flyball-collect.service
	fi
fi
