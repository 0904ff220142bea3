//! Nothing is lost to a failing disk, a crash, damage or another job. The ignored tests whose
//! names end in `thoroughly` are the long versions of the others.

mod crashes;
mod damage;
mod disk;
mod drive;
mod fixture;
mod rivals;
mod story;
mod survey;
mod upgrade_guards;
