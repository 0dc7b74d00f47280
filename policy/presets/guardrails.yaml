# Commands whose effects no undo can take back. `standard` extends this file. To lift a rule, put its text
# under `commands.allow` in your own policy. --help passes, and so does a dry run where the tool has one.
# Other spellings of these commands are in policy/commands/spellings.cc.
version: 1
commands:
  deny:
    - match: git reset --hard
      message: It discards uncommitted work. Run `git stash` first and then `git reset --keep`, or `git reset --soft` to move only the branch.
  ask:
    - match: git push --force
      message: It can overwrite other people's commits. Push to a new branch, or add a commit made with `git revert`.
    - match: git push --force-with-lease
      message: It rewrites published history. Push to a new branch, or add a commit made with `git revert`.
    - match: git push --delete
      message: It removes refs from the remote. Leave them, and tell the user which can go.
    - match: git clean -f
      message: git has no copy of untracked files. `git clean -n` lists them, and `git stash -u` sets them aside.

    - {match: npm publish, message: &rehearse A published version cannot be taken back. Do a dry run with `--dry-run` and leave publishing to the user.}
    - {match: pnpm publish, message: *rehearse}
    - {match: bun publish, message: *rehearse}
    - {match: cargo publish, message: *rehearse}
    - {match: poetry publish, message: *rehearse}
    - {match: yarn publish, message: &pack A published version cannot be taken back. `yarn pack` shows what would go; leave publishing to the user.}
    - {match: yarn npm publish, message: *pack}
    - {match: twine upload, message: &publish A published version cannot be taken back. Build the package and leave publishing to the user.}
    - {match: uv publish, message: *publish}
    - {match: flit publish, message: *publish}
    - {match: hatch publish, message: *publish}
    - {match: gem push, message: *publish}
    - {match: dotnet nuget push, message: *publish}
    - {match: docker push, message: &image It replaces a tag that others may deploy. Build the image and leave pushing to the user.}
    - {match: podman push, message: *image}
    - {match: docker-compose push, message: *image}
    - {match: podman-compose push, message: *image}
    - {match: docker-buildx build --push, message: *image}
    - {match: buildx build --push, message: *image}
    - {match: npm unpublish, message: &withdraw Others may depend on that version. Tell the user which version should go.}
    - {match: pnpm unpublish, message: *withdraw}
    - {match: cargo yank, message: *withdraw}
    - {match: gem yank, message: *withdraw}

    - {match: terraform destroy, message: &destroy It destroys live infrastructure. `plan -destroy` shows what would go.}
    - {match: terraform apply -destroy, message: *destroy}
    - {match: tofu destroy, message: *destroy}
    - {match: tofu apply -destroy, message: *destroy}
    - {match: pulumi destroy, message: It destroys live infrastructure. `--preview-only` shows what would go.}
    - {match: kubectl delete, message: It deletes from a live cluster. `--dry-run=client` shows what would go.}
    - {match: helm uninstall, message: &release It removes a release from a live cluster. `--dry-run` shows what would go.}
    - {match: helm delete, message: *release}
    - {match: gh repo delete, message: &hosted It cannot be restored from here. Tell the user what should go.}
    - {match: gh release delete, message: *hosted}
    - {match: aws s3 rb, message: *hosted}
    - {match: aws s3 rm --recursive, message: It cannot be restored from here. `--dryrun` shows what would go.}
