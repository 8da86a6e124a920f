package audit

import (
	"os"
	"os/user"
	"strconv"
)

// Account names the person behind a process, for the record.
// sudoUser is who the process says that it acts for, which is believed only of root.
func Account(uid int, sudoUser string) string {
	name := "uid " + strconv.Itoa(uid)
	if found, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		name = found.Username + " (" + name + ")"
	}
	if uid == 0 && sudoUser != "" {
		name += ", through sudo from " + sudoUser
	}
	return name
}

// SudoUser returns who started this process through sudo, or "".
func SudoUser() string { return os.Getenv("SUDO_USER") }

// OwnAccount describes the account that runs this process.
func OwnAccount() string { return Account(os.Getuid(), SudoUser()) }
