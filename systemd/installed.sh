#!/bin/sh
# Makes the accounts. It starts and restarts nothing, since a restart would abort a run.
set -e
if command -v systemd-sysusers >/dev/null; then
	systemd-sysusers flyball.conf
else
	for account in flyball flyball-collect; do
		getent passwd "$account" >/dev/null || useradd --system --user-group --no-create-home --home-dir / --shell /usr/sbin/nologin "$account"
	done
fi
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
fi
